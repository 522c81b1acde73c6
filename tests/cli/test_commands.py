import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch

from drop7.store import shipped
from tests.lab import COMMAND, in_a_process


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["frob"],
        ["run", "--frob"],
        ["run", "--threads", 0],
        ["run", "nothing"],
        ["run", "--device", "tpu"],
        ["new", "mine", "c51"],
        ["new", "mine", "--from", "c51", "--supersede", "c51"],
    ],
    ids=str,
)
def test_a_usage_error_exits_1(lab, arguments):
    outcome = lab(*arguments)
    assert outcome.refused("drop7: ")
    assert outcome.out == ""


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a card")
def test_cuda_without_a_card_is_a_clear_error(lab):
    assert lab("run", "--device", "cuda").refused("0 CUDA devices", "--device cpu")


def test_a_real_process_prints_only_result_lines_and_exits_by_its_gates(lab):
    outcome = in_a_process("--run", lab.protocol(), "--threads", 99)
    assert outcome.code == 2
    assert list(outcome.lines) == [f"MANIFOLD_GAIL_DEVELOPMENT_{stage}" for stage in ("ADMISSION", "FROZEN", "STAGE_A")]
    assert ["meanScore", ">=", "300,000"] in [line.split()[:3] for line in outcome.err.splitlines()]
    assert "Files: artifacts/runs/small" in outcome.err


def test_cpu_run_imports_neither_dynamo_nor_triton(lab):
    outcome = in_a_process("run", lab.protocol(), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    lines = [line for line in outcome.err.splitlines() if line.startswith("import time:")]
    modules = {line.rpartition("|")[2].strip() for line in lines}
    assert outcome.code == 2
    assert modules & {"torch", "torch._dynamo", "triton"} == {"torch"}


@pytest.mark.skipif(not find_spec("triton"), reason="this build of torch has no Triton")
def test_exit_reports_no_leaks_when_triton_is_loaded():
    outcome = in_a_process("-c", "import triton, drop7.cli; drop7.cli.main()", "--version", command=[sys.executable])
    assert (outcome.code, outcome.err) == (0, "")


def test_scripts_name_the_required_python_and_keep_the_virtual_environment(lab):
    shutil.copytree(shipped.ROOT / "scripts", "scripts")
    for name in ("pyproject.toml", ".python-version"):
        shutil.copy(shipped.ROOT / name, name)
    (lab.path / ".venv").mkdir()
    (lab.path / ".venv/pyvenv.cfg").touch()
    lab.write("old python", '#!/bin/sh\n[ "$1" = --version ] && echo "Python 3.12.1"')
    (lab.path / "old python").chmod(0o755)
    outcome = in_a_process("list", command=["scripts/drop7"], env=os.environ | {"PYTHON": "./old python"})
    assert outcome.refused("requires Python 3.15 or later, but ./old python is Python 3.12.1")
    assert len(outcome.err.splitlines()) == 1
    assert (lab.path / ".venv/pyvenv.cfg").exists()


def test_a_line_arrives_when_its_stage_ends(lab):
    command = [*COMMAND, "run", lab.protocol({"ppo.iterations": 100_000})]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first, running = process.stdout.readline(), process.poll() is None
        process.kill()
    assert running
    assert "_ADMISSION " in first


def test_a_wheel_finds_every_shipped_protocol_from_any_folder(lab):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", lab.path], cwd=shipped.ROOT, check=True
    )
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", "site"]
    subprocess.run([*install, *lab.path.glob("*.whl")], check=True)
    code = (
        "from drop7.protocol.load import load_protocol, shipped\n"
        "assert 'site' in shipped.ROOT.parts\n"
        "from drop7.policies.names import shipped_policy\n"
        f"[shipped_policy(name) for name in {list(filter(shipped.has_policy, shipped.protocol_names()))}]\n"
        "print(*(name for name in shipped.protocol_names() if load_protocol(name).read_inputs() is not None))"
    )
    outcome = in_a_process("-c", code, command=[sys.executable], env=os.environ | {"PYTHONPATH": "site"})
    assert outcome.out.split() == shipped.protocol_names(), outcome.err
    weights = [path for path in (lab.path / "site").rglob("*") if path.suffix in (".safetensors", ".bin")]
    assert {path.stem for path in weights} == {"candidate", "curriculum-ppo", "discriminator"}
    assert len(weights) == len({path.read_bytes() for path in weights})
    verified = in_a_process("verify", shipped.RESULTS / "manifold-gail-scaled", env=os.environ | {"PYTHONPATH": "site"})
    assert (verified.code, "by hash: discriminator.bin, inherited.bin" in verified.err) == (0, True)
