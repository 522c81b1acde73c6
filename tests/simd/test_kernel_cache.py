import os
import shutil
import sys
import textwrap

import pytest

from drop7.simd import kernel_cache
from drop7.store import shipped
from tests.lab import in_a_process

DRAW = "from drop7.game.streams import draws; print(draws(1, 3))"


def python(code, cache, **variables):
    environment = os.environ | {"DROP7_CACHE_DIR": str(cache), **variables}
    return in_a_process("-c", code, command=[sys.executable], env=environment)


def test_a_damaged_cache_is_rebuilt(tmp_path):
    first = python(DRAW, tmp_path)
    for damage in (lambda data: b"", lambda data: data[:2000] + bytes(500) + data[2500:]):
        for path in tmp_path.rglob("*.nbc"):
            path.write_bytes(damage(path.read_bytes()))
        again = python(DRAW, tmp_path)
        assert (again.code, again.out, "Compiling" in again.err) == (0, first.out, True)
    assert python(DRAW, tmp_path).err == ""


@pytest.fixture
def folder_now():
    def forget():
        for remembered in (kernel_cache.folder_of, kernel_cache._compiler, kernel_cache._read):
            remembered.cache_clear()

    yield lambda module="drop7.kinds.value.self_play": forget() or kernel_cache.folder_of(module)
    forget()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("numba.__version__", "0.1"),
        ("llvmlite.__version__", "0.1"),
        ("numba.config.CPU_NAME", "other"),
        ("drop7.simd.kernel_cache.get_host_cpu_name", lambda: "other"),
        ("drop7.simd.kernel_cache.get_host_cpu_features", lambda: "+other"),
    ],
)
def test_another_compiler_or_processor_has_another_folder(folder_now, monkeypatch, name, value):
    before = folder_now()
    monkeypatch.setattr(name, value)
    assert folder_now() != before


def test_the_folder_follows_every_file_that_a_kernel_imports(folder_now, monkeypatch, tmp_path):
    module, before = "drop7.kinds.ppo.rollout", folder_now("drop7.kinds.ppo.rollout")
    loaded = python(f"import sys, {module}; print(*sys.modules)", tmp_path).out.split()
    files = {name for name in loaded if (shipped.ROOT / f"{name.replace('.', '/')}.py").is_file()}
    assert "drop7.kinds.ppo.checkpoint" in files
    assert files <= kernel_cache.sources_of(module).keys()

    shutil.copytree(shipped.ROOT / "drop7", tmp_path / "drop7", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(kernel_cache, "_ROOT", tmp_path)
    assert folder_now(module) == before
    (tmp_path / "drop7/kinds/ppo/checkpoint.py").write_text("HIDDEN = 65")
    assert folder_now(module) != before


def test_another_process_compiles_for_this_one_once(tmp_path):
    code = """
        from drop7.simd.second_core import compiling_apart
        with compiling_apart("drop7.statistics.bootstrap:warm_up_bootstrap") as started:
            print(started)
        from drop7.statistics.bootstrap import warm_up_bootstrap
        warm_up_bootstrap()
    """
    first, second = (python(textwrap.dedent(code), tmp_path) for _ in range(2))
    assert (first.out, first.err, second.out, second.err) == ("True\n", "", "False\n", "")
