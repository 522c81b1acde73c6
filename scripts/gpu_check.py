"""Run the protocols that use torch on a card and on the CPU, compare the two and print timings.

    .venv/bin/python scripts/gpu_check.py [--device cuda:N] [PROTOCOL ...]

It prints a line as each protocol ends, and exits 1 if a run breaks or the two disagree. `--device cpu` tries the script
itself on a machine with no card.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from drop7.arena.threads import available_cores, in_threads
from drop7.protocol.result import GATE_FAILED, PASSED, RESULT, Result, parse_result

# C51 takes minutes even on the CPU, so it goes last: a check that is cut short has still seen the rest.
PROTOCOLS = (
    "quickstart",
    "manifold-gail",
    "cartpole",
    "oracle-manifold",
    "curriculum-ppo",
    "manifold-gail-scaled",
    "c51",
)
REPEATED = "quickstart"
THREADS = 4  # the networks are small, and more threads only wait for each other


class BrokenRunError(Exception):
    pass


def run(protocol: str, device: str) -> Result:
    with tempfile.TemporaryDirectory() as workspace:
        flags = ["--device", device, "--workspace", workspace, "--threads", str(THREADS)]
        done = subprocess.run([sys.executable, "-m", "drop7", "run", protocol, *flags], capture_output=True, text=True)
        if done.returncode not in (PASSED, GATE_FAILED):
            raise BrokenRunError(f"it broke on {device}:\n{done.stderr}")
        return parse_result(Path(workspace, protocol, RESULT).read_bytes(), protocol)


def differences(card: Result, cpu: Result) -> list[str]:
    """Rounding sends two runs apart after their first iteration, so later figures are held only to their noise."""
    assert card.preflight and cpu.preflight
    figures = [(card.preflight.metrics, cpu.preflight.metrics)]
    if card.trials:
        figures.append((card.trials[0].curve[0], cpu.trials[0].curve[0]))
    found = [
        f"{name}: {ours[name]} against {value}"
        for ours, theirs in figures
        for name, value in theirs.items()
        if value is not None and not math.isclose(ours[name] or 0, value, rel_tol=0.02, abs_tol=2e-3)
    ]
    if card.held_out and cpu.held_out:
        ours, theirs = (result.held_out.summaries["candidate"] for result in (card, cpu))
        noise = math.hypot(*(side["meanScore"] - side["scoreLowerBound"] for side in (ours, theirs)))
        if abs(ours["meanScore"] - theirs["meanScore"]) > 3 * noise + 0.1 * theirs["meanScore"]:
            found.append(f"mean score: {ours['meanScore']:,.0f} against {theirs['meanScore']:,.0f}")
    return found if card.status == cpu.status else [*found, f"{card.status} against {cpu.status}"]


def agrees(protocol: str, device: str) -> bool:
    at_once = 2 if available_cores() > 2 * THREADS else 1  # only where neither would slow the other
    try:
        card, cpu = in_threads(lambda where: run(protocol, where), [device, "cpu"], at_once)
        found = differences(card, cpu)
        if protocol == REPEATED and run(protocol, device).policies != card.policies:
            found.append("a second run on the card gave other weights")
    except BrokenRunError as error:
        print(f"{protocol}: {error}", flush=True)
        return False
    name = card.environments[-1].get("card") or device
    timings = f"{card.resources.wall_seconds:.1f} s on {name}, {cpu.resources.wall_seconds:.1f} s on the CPU"
    print(f"{protocol}: {timings}; {'; '.join(found) or 'they agree'}", flush=True)
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("protocols", nargs="*", default=PROTOCOLS)
    options = parser.parse_args()
    verdicts = [agrees(protocol, options.device) for protocol in options.protocols]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
