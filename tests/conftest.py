import os
import sys

import pytest
from hypothesis import settings

from tests.lab import Lab

os.environ["OMP_NUM_THREADS"] = "1"  # the tests already fill every core
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=20_000)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_list_of_ledgers(tmp_path_factory, monkeypatch):
    """So that no test sees another's ledgers, or the user's."""
    monkeypatch.setenv("DROP7_STATE_DIR", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def lab(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield Lab(tmp_path, capfd)
    for path in tmp_path.glob("*.py"):  # the next test may have a module of the same name
        sys.modules.pop(path.stem, None)
