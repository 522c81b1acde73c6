"""The process that runs a user's Python. It imports little, so that it starts in a moment."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any

from drop7.game.public import State
from drop7.store.errors import Drop7Error
from drop7.usercode.audit import Audit
from drop7.usercode.calls import column_from, function_named, raised
from drop7.usercode.channel import receive, send


class FunctionServer:
    function: Callable[[State], Any]

    def load(self, target: str) -> None:
        self.function = function_named(target, Path.cwd())

    def choose(self, board: str, next_disc: int, moves_remaining: int) -> int | None:
        return column_from(self.function, State(board, next_disc, moves_remaining))


def _take_channel() -> tuple[IO[bytes], IO[bytes]]:
    """From here on, whatever prints, native code too, reaches standard error."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def _end_if_orphaned(terms: dict[str, Any]) -> None:
    """A kill gives drop7 no chance to end this process."""
    if os.name == "posix" and os.getppid() != terms["parent"]:
        os.killpg(0, signal.SIGKILL)


def _watch_parent(terms: dict[str, Any]) -> None:
    while True:
        time.sleep(0.2)
        _end_if_orphaned(terms)


def _answer(server: object, request: dict[str, Any], data: bytes | None) -> tuple[dict[str, Any], bytes | None]:
    try:
        value = getattr(server, request["call"])(*([] if data is None else [data]), *request["arguments"])
    except Drop7Error as error:
        return {"error": str(error)}, None
    except KeyboardInterrupt:
        return {"interrupted": True}, None
    except BaseException as error:
        return {"error": f"raised {raised(error)}"}, None
    return ({}, value) if isinstance(value, bytes) else ({"value": value}, None)


def serve() -> None:
    requests, replies = _take_channel()
    terms, _ = receive(requests)
    threading.Thread(target=_watch_parent, args=(terms,), daemon=True).start()
    sys.path[:] = terms["libraryPath"]
    audit = Audit() if terms["audit"] else None
    server = resolve_name(terms["server"])()
    sys.path[:0] = terms["userPath"]  # only now, so that the user's modules can't stand in for drop7's own
    if terms["script"]:
        from multiprocessing.spawn import import_main_path

        import_main_path(terms["script"])
    with suppress(EOFError, BrokenPipeError):
        while True:
            reply, data = _answer(server, *receive(requests))
            send(replies, reply | {"seen": audit.drain() if audit else []}, data)
    _end_if_orphaned(terms)
