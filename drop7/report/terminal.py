"""Result lines on standard output; progress, notes and tables on standard error."""

import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from drop7.protocol.words import words_of
from drop7.report import figures
from drop7.report.figures import duration
from drop7.store.files import MIB, shown
from drop7.store.observer import Observer

if TYPE_CHECKING:
    from drop7.protocol.result import Result


class Terminal(Observer):
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._task = ""
        self._first = 0
        self._started = 0.0
        self._shown_at = 0.0
        self._drawn = False

    def _wipe(self) -> None:
        if self._drawn:
            sys.stderr.write("\r\x1b[K")
            self._drawn = False

    def line(self, text: str) -> None:
        self._wipe()
        print(text, flush=True)

    def note(self, text: str) -> None:
        self._wipe()
        print(text, file=sys.stderr, flush=True)

    def progress(self, task: str, done: int, total: int) -> None:
        """A terminal gets one line that redraws, and a log gets a new line every few seconds."""
        now = time.monotonic()
        if task != self._task:
            self._task = task
            self._first = done
            self._started = now
            self._shown_at = now
        text = f"{task}: {done:,}/{total:,}"
        elapsed = now - self._started
        if done == total:
            if elapsed >= 0.5:
                self.note(f"{text} in {duration(elapsed)}")
            self._task = ""
        elif done > self._first and now - self._shown_at >= (0.1 if self._live else min(1 + elapsed / 4, 60)):
            self._shown_at = now
            text += f", {duration(elapsed * (total - done) / (done - self._first))} remaining"
            if self._live:
                print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
                self._drawn = True
            else:
                self.note(text)

    def summarise(self, result: "Result", folder: Path) -> None:
        from drop7.report.claims import list_qualifications
        from drop7.report.study import arm_table, study_sentences
        from drop7.report.sweep import sweep_tables

        self.note("")
        for table in sweep_tables(result):
            print_table(*table, sys.stderr, numeric=(2, 3, 4))
        if result.gates:
            rows = (figures.gate_row(gate, result) for gate in result.gates)
            print_table(("Gate", "Threshold", "Value", "Verdict"), rows, sys.stderr, numeric=(1, 2))
        if result.held_out and result.held_out.study:
            print_table(*arm_table(result.held_out.study, words_of(result.protocol)), sys.stderr, numeric=(2, 3, 4))
            self.note("\n".join(study_sentences(result)))
        elif result.held_out:
            for sentence in figures.held_out_sentences(result):
                self.note(sentence)
        used = result.resources
        self.note(
            " ".join(filter(None, (figures.verdict(result), *list_qualifications(result), figures.caveat(result))))
        )
        if result.replication:
            for difference in result.replication.differences:
                self.note(f"  {difference}")
        for unpinned in figures.unpinned_lines(result):
            self.note(f"Not pinned: {unpinned}")
        if result.history:
            self.note(f"It supersedes {', '.join(f'{earlier.name} ({earlier.state})' for earlier in result.history)}.")
        for attempt in result.earlier_attempts:
            self.note(f"Earlier attempt: {figures.describe_attempt(attempt)}")
        self.note(
            f"It took {duration(used.wall_seconds)}. Memory peaked at {used.peak_rss_bytes / MIB:,.0f} MiB, "
            f"from a baseline of {used.baseline_rss_bytes / MIB:,.0f} MiB."
        )
        self.note(f"Files: {shown(folder)}{', with report.html' * (folder / 'report.html').exists()}")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], file: TextIO, numeric: Sequence[int] = ()
) -> None:
    """Cells are printed as they are, never wrapped, cut or read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index in numeric else "left")
    for row in rows:
        table.add_row(*row)
    console = Console(file=file, width=10_000, markup=False, emoji=False, highlight=False)
    console.print(table)
    console.print()
