"""Importing and calling a user's function, so that whatever goes wrong ends in a message."""

import operator
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

from drop7.game.public import State
from drop7.store.errors import Drop7Error

_MAX_MESSAGE_LENGTH = 400
"""Some exceptions print whole tensors."""


def raised(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    description = f"{type(error).__name__}: {textwrap.shorten(str(error), _MAX_MESSAGE_LENGTH, placeholder=' …')}"
    if "<" in frame.filename or frame.name == resolve_name.__name__:
        return description
    return f"{description} ({frame.filename}, line {frame.lineno})"


def imported(target: str, folder: object) -> Any:
    try:
        return resolve_name(target)
    except Drop7Error:
        raise
    except (Exception, SystemExit) as error:
        raise Drop7Error(f"{target}: can't import it from {folder} or the environment: {raised(error)}") from error


def function_named(target: str, folder: object) -> Callable[..., Any]:
    function = imported(target, folder)
    if not callable(function):
        raise Drop7Error(f"py:{target}: this is not a function; name one")
    return function


@contextmanager
def blaming_code(subject: str) -> Iterator[None]:
    """Turn what a user's code raises into a message about `subject`."""
    try:
        yield
    except Drop7Error:
        raise
    except (Exception, SystemExit) as error:
        raise Drop7Error(f"{subject} raised {raised(error)}") from error


def column_from(function: Callable[[State], Any], state: State) -> int | None:
    """Its errors finish the sentence "it …"."""
    try:
        answer = function(state)
    except (Exception, SystemExit) as error:
        raise Drop7Error(f"raised {raised(error)}") from error
    try:
        if isinstance(answer, bool):
            raise TypeError
        return None if answer is None else operator.index(answer)
    except TypeError as error:
        raise Drop7Error(f"returned {answer!r:.80}; return a column from 0 to 6") from error
