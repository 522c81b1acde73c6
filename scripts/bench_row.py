"""Measure one row with the code of any commit: bench_row.py TREE NAME. It prints nothing if the row can't be had."""

import os
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

tree, name = sys.argv[1:]
sys.path.insert(0, tree)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
if "Stable-Baselines3" in name and find_spec("stable_baselines3") is None:
    sys.exit()
script = next(path for file in ("bench_rows.py", "bench.py") if (path := Path(tree, "scripts", file)).exists())
for row in runpy.run_path(str(script))["ROWS"]:
    if row[0] in (name, name.replace("@1", "")):  # a commit with no successors leaves the number out
        print(row[-1]())
