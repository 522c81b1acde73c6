"""A process's resident memory."""

import re
from pathlib import Path

import psutil


class Memory:
    """Since this was made. `ru_maxrss` won't do: it never falls, and a child inherits its parent's."""

    def __init__(self, pid: int | None = None, held: int = 0) -> None:
        """`held` is how many of the bytes now in use count as a rise already."""
        self._process = psutil.Process(pid)
        self._proc = Path("/proc", str(pid or "self"))
        try:
            (self._proc / "clear_refs").write_text("5")
            self.method = "VmHWM"
        except OSError:
            self.method = "sampled"
        self._peak = self.now()
        self.baseline = self._peak - held

    def now(self) -> int:
        return self._process.memory_info().rss

    def peak(self) -> int:
        if self.method == "VmHWM":
            kibibytes = re.findall(r"VmHWM:\s*(\d+)", (self._proc / "status").read_text())  # none once it has ended
            now = 1024 * max(map(int, kibibytes), default=0)
        else:
            now = self.now()
        self._peak = max(self._peak, now)
        return self._peak
