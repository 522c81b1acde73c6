"""Compile every kernel for 64-bit ARM through LLVM, on any machine. Nothing is run there.

It exits 1 if a kernel was never reached.
"""

# ruff: noqa: E402

import gc
import importlib
import os
import pkgutil
import sys
import tempfile
from contextlib import chdir

FOLDER = tempfile.TemporaryDirectory()
# Numba reads these when it is imported. A generic processor takes the same paths through the source as ARM does.
os.environ |= {"NUMBA_CPU_NAME": "generic", "DROP7_CACHE_DIR": FOLDER.name, "DROP7_STATE_DIR": FOLDER.name}

import llvmlite.binding as llvm
import numpy as np
from numba.core.dispatcher import Dispatcher

import drop7
from drop7.cli import invoke
from drop7.gym import Drop7VectorEnv
from drop7.kinds.ppo.inputs import policy_inputs
from drop7.policies.layers import squashed
from drop7.protocol.load import load_protocol
from drop7.search.features import board_features
from drop7.store import shipped
from drop7.training.interface import Context, learner_for

FIRST_STAGE = str(shipped.PROTOCOLS / "stages" / "tactical-1.toml")
TARGETS = {"aarch64-unknown-linux-gnu": "neoverse-n1", "arm64-apple-macosx14.0.0": "apple-m1"}


def reach_kernels() -> None:
    for name in ("manifold-gail", "c51", "value", "linear-weights", "oracle-curriculum", FIRST_STAGE):
        file = load_protocol(name)
        learner_for(file.protocol).warm_up(Context(file.protocol, file.read_inputs({})), training=True)
    invoke(["self-test", "--workspace", FOLDER.name])
    with chdir(FOLDER.name):  # it leaves replays
        invoke(["gauntlet", "random"])
    drop7.compare("linear-weights", "fair:d1", games=40)
    drop7.compare("value:d1,depth=3,price=1000", games=2)
    drop7.successors(drop7.replay(0, "3")[0].before, 3)
    squashed(np.zeros(1, np.float32))
    no_states = np.zeros((0, 6), np.int64)
    policy_inputs(no_states)
    board_features(no_states)
    environment = Drop7VectorEnv(2)
    environment.reset(seed=0)
    environment.step(np.zeros(2, np.int64))


def main() -> int:
    for module in pkgutil.walk_packages(drop7.__path__, "drop7."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    reach_kernels()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    found = [item for item in gc.get_objects() if issubclass(type(item), Dispatcher)]
    kernels = {f"{item.__module__}.{item.__name__}": item for item in found if item.targetoptions.get("nogil")}
    missed = sorted(name for name, kernel in kernels.items() if not kernel.signatures)
    for triple, processor in TARGETS.items():
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu=processor, reloc="pic")
        size = 0
        for kernel in kernels.values():
            for text in kernel.inspect_llvm().values():
                module = llvm.parse_assembly(text)
                module.triple = triple
                module.data_layout = str(machine.target_data)
                size += len(machine.emit_object(module))
        print(f"{triple}: {len(kernels) - len(missed)} kernels, {size:,} bytes")
    if missed:
        print(f"Never reached: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
