"""A new kind needs its folder and a line in the table, and nothing else."""

import re
from pathlib import Path

import pytest

from drop7.protocol.registry import KINDS
from drop7.store import shipped
from tests.kinds.test_every_kind import interrupt_after_two_iterations
from tests.lab import contents, edit

TOY = Path(__file__).parent / "toy/toy.toml"


def test_a_toy_kind_seals_runs_resumes_verifies_and_reports(lab, monkeypatch):
    name = edit(lab.path / "toy.toml", {}, TOY).name
    assert lab("seal", name).refused("there is no kind 'toy'")
    monkeypatch.setitem(KINDS, "toy", "tests.kinds.toy.settings:ToyProtocol")
    assert [lab(command, name).code for command in ("self-test", "seal")] == [0, 0]
    with pytest.MonkeyPatch.context() as patch:
        interrupt_after_two_iterations(patch)
        assert lab("run", name).refused("same command")
    resumed = lab("run", name)
    assert "resuming after iteration 2" in resumed.err
    assert (resumed.code, list(resumed.lines)) == (0, ["TOY_ADMISSION", "TOY_FROZEN", "TOY_STAGE_A"])

    assert lab("run", name, "--replicate").code == 0
    assert lab.result("toy.replication-001")["replication"]["matched"]
    assert lab("verify", lab.runs / "toy", "--full").out.endswith("intact: toy passed (original run)\n")
    assert lab("report", lab.runs / "toy", "--output", "page.html").code == 0
    assert "<h2>Actions tried</h2>" in Path("page.html").read_text()
    assert lab("compare", lab.runs / "toy/candidate.safetensors", "--max-moves", 4, "--games", 2).code == 0
    assert "ToyProtocol" in lab("schema").out


@pytest.mark.parametrize("package", ["runner", "report"])
def test_the_generic_packages_name_no_kind_and_test_no_protocols_class(package):
    kinds = r"manifold|discriminator|curriculum|\bppo\b|c51|residual|linear-|\.kind [=!]= \""
    classes = r"(isinstance|issubclass)\(.*Protocol"
    for name, source in contents(shipped.ROOT / "drop7" / package).items():
        if not name.endswith(".pyc"):
            assert not re.search(f"(?i:{kinds})|{classes}", source.decode()), name
