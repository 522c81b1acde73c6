"""Imported by the fork server, so that its children start with torch and the kernels loaded."""

import tempfile
from contextlib import chdir
from pathlib import Path

from drop7.runner import launch
from drop7.runner.job import Options
from tests.lab import PLAYGROUND, Lab

with tempfile.TemporaryDirectory() as folder, chdir(folder):
    launch.run(Lab(Path(folder), None).draft(PLAYGROUND), Options(threads=1))
