"""How long work speaks to whoever is watching."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (task, done, total)."""


def unwatched(task: str, done: int, total: int) -> None:
    pass


class Observer:
    """Hears nothing. The terminal's subclass prints."""

    def line(self, text: str) -> None:
        """A result line, for programs to read."""

    def note(self, text: str) -> None:
        """A sentence for a person."""

    def progress(self, task: str, done: int, total: int) -> None:
        pass
