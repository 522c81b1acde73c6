"""The errors that a user can act on. The command line prints them without a traceback and exits 1."""

from collections.abc import Iterator
from contextlib import contextmanager


class Drop7Error(Exception):
    """Something was refused. The message says what, where, and how to fix it."""


class LimitError(Drop7Error):
    """A run broke its time or memory limit, so it is invalid: it neither passed nor failed."""


@contextmanager
def blaming(subject: object) -> Iterator[None]:
    """Put the file, field or flag that is at fault in front of a refusal."""
    try:
        yield
    except LimitError:
        raise
    except Drop7Error as error:
        raise Drop7Error(f"{subject}: {error}") from error


MALFORMED = (AssertionError, AttributeError, LookupError, TypeError, ValueError)
"""What code raises on meeting a document whose parts are each well formed, but don't fit together."""
