"""Print the speed table. Run it on an idle machine.

Each figure is measured in a new process. With --against, the two commits take turns, and each keeps its best round.
"""

import argparse
import io
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench_rows import ROWS
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from drop7.arena.threads import available_cores
from drop7.protocol.result import GATE_FAILED, PASSED
from drop7.report.terminal import print_table

ROOT = Path(__file__).resolve().parents[1]
Measure = Callable[[Path], float | None]


def without_avx512() -> dict[str, str]:
    """The variables that hold Numba, torch and both BLAS libraries to AVX2."""
    features = [f"+{name}" for name, found in get_host_cpu_features().items() if found and not is_after_avx2(name)]
    return {
        "NUMBA_CPU_NAME": "znver3" if get_host_cpu_name().startswith("znver") else "skylake",
        "NUMBA_CPU_FEATURES": ",".join(features),
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "OPENBLAS_CORETYPE": "Haswell",
    }


def is_after_avx2(feature: str) -> bool:
    return feature.startswith(("avx512", "avx10", "avxvnni", "avxifma", "amx", "evex", "gfni"))


def in_process(name: str, tree: Path) -> float | None:
    arguments = [sys.executable, "-P", ROOT / "scripts/bench_row.py", tree, name]
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return float(done.stdout) if done.stdout else None


def command(tree: Path, *arguments: str, cold: bool = False) -> tuple[float, float]:
    """Wall and CPU seconds of a whole command in an empty folder, with or without compiled kernels."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"PYTHONPATH": str(tree), "DROP7_STATE_DIR": f"{folder}/state"}
        if cold:
            variables["DROP7_CACHE_DIR"] = f"{folder}/cache"
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "drop7", *arguments], cwd=folder, env=variables, capture_output=True, text=True
        )
        seconds = time.perf_counter() - started
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (PASSED, GATE_FAILED):
        sys.exit(done.stderr)
    return seconds, sum(after[:2]) - sum(before[:2])


def warm(tree: Path, *arguments: str) -> tuple[float, float]:
    command(tree, *arguments)
    return command(tree, *arguments)


def whole_run(tree: Path) -> float:
    command(tree, "run", "quickstart")
    command(tree, "preflight")
    return command(tree, "run")[0]


def review(tree: Path) -> float | None:
    if not (tree / "drop7/review").is_dir():
        return None
    command(tree, "review", "c51", "--games", "1")
    return command(tree, "review", "c51")[0]


MEASURES: dict[str, Measure] = {name: partial(in_process, name) for name, _ in ROWS} | {
    "list, seconds": lambda tree: warm(tree, "list")[0],
    "Curriculum, CPU seconds": lambda tree: warm(tree, "run", "oracle-curriculum", "--threads", "1")[1],
    "preflight, seconds": lambda tree: warm(tree, "preflight")[0],
    "run, seconds": whole_run,
    "run quickstart, seconds": lambda tree: warm(tree, "run", "quickstart")[0],
    "review c51, seconds": review,
    "run quickstart with an empty cache, seconds": lambda tree: command(tree, "run", "quickstart", cold=True)[0],
}


def export(commit: str, folder: Path) -> Path:
    done = subprocess.run(["git", "-C", ROOT, "archive", "--end-of-options", commit], capture_output=True)
    if done.returncode:
        sys.exit(f"--against: {commit} is no commit of this repository")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def figure(value: float | None) -> str:
    return "not measured" if value is None else f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 3}f}"


def table_row(name: str, trees: list[Path], rounds: int) -> list[str]:
    print(f"Measuring: {name}", file=sys.stderr)
    is_time = name.endswith(("seconds", "ms a move", "outside self-play"))
    turns = [[MEASURES[name](tree) for tree in trees] for _ in range(rounds)]
    best = [None if None in values else (min if is_time else max)(values) for values in zip(*turns, strict=True)]
    row = [name, *map(figure, best)]
    if len(trees) == 1:
        return row
    before, now = best
    return [*row, f"{before / now if is_time else now / before:.2f}×" if before and now else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="measure only the rows whose names hold one of these")
    parser.add_argument("--against", metavar="COMMIT", help="also measure this commit, and print the speed-ups")
    parser.add_argument("--avx2", action="store_true", help="use no instruction that is newer than AVX2")
    parser.add_argument("--rounds", type=int, default=2, choices=range(1, 100), metavar="N", help="2 by default")
    options = parser.parse_args()
    names = [name for name in MEASURES if any(word.lower() in name.lower() for word in options.words or [""])]
    if not names:
        parser.error(f"no row's name holds {' or '.join(options.words)}; the rows are: {'; '.join(MEASURES)}")
    features = get_host_cpu_features()
    if options.avx2:
        if not features.get("avx2"):
            parser.error("--avx2: this processor has no AVX2")
        os.environ.update(without_avx512())
    has_avx512 = features.get("avx512bw") and not options.avx2
    print(f"{get_host_cpu_name()}, {available_cores()} cores, {'with' if has_avx512 else 'without'} AVX-512")
    with tempfile.TemporaryDirectory() as folder:
        trees = [export(options.against, Path(folder)), ROOT] if options.against else [ROOT]
        table = [table_row(name, trees, options.rounds) for name in names]
    heading = ("Work", options.against, "Now", "Speed-up") if options.against else ("Work", "Measured")
    print_table(heading, table, sys.stdout, numeric=tuple(range(1, len(heading))))


if __name__ == "__main__":
    main()
