"""Inside the code's process: what it reads, starts and imports. This sees Python's doings, not native code's."""

import os
import shutil
import sys
import sysconfig
from types import ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from drop7.store.allowance import STRAY_EVENT

FILE, PROGRAM, MENTION, WROTE = PATH_KINDS = ("file", "program", "mention", "wrote")
MODULE, PACKAGE, VARIABLE, COMMAND, HOST, SEEDS = "module", "package", "variable", "command", "host", "seeds"

_SYSTEM = ("/proc", "/sys", "/dev", "/run/systemd", "/etc", "/bin", "/lib", "/lib64", "/System", "/Library")
_USR = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share")
_PYTHON = tuple(os.path.realpath(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))
_DROP7 = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_INSTALLED = tuple(folder + os.sep for folder in (*_SYSTEM, *_USR, *_PYTHON, _DROP7))
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_WHOLESALE = ("copy", "__iter__")
"""These read every variable, to hand them on."""
_GO_BETWEENS = ("os", "collections.abc", "subprocess")


def is_installed(path: str) -> bool:
    """Whether it belongs to the system, to Python or to a package."""
    return path.startswith(_INSTALLED) or not _PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


def _is_bytecode_cache(path: str) -> bool:
    """Python writes each such file under a temporary name that ends in digits, and renames it."""
    if sys.pycache_prefix and path.startswith(os.path.realpath(sys.pycache_prefix) + os.sep):
        return path.rstrip("0123456789").endswith((".pyc", ".pyc."))
    return "__pycache__" in path.split(os.sep)


def _parse_database_path(database: Any) -> Any:
    """Return the file that an argument of `sqlite3.connect` names, which may be a `file:` URI."""
    if isinstance(database, str) and database.startswith("file:"):
        uri = urlsplit(database)
        database = None if "mode=memory" in uri.query else unquote(uri.path)
    return None if database in ("", ":memory:") else database


class Audit:
    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()
        self._fresh: list[tuple[str, str]] = []
        self._modules = set(sys.modules)
        self._module_count = 0
        self._watch_variables()
        sys.addaudithook(self._hear)

    def drain(self) -> list[tuple[str, str]]:
        """What has been seen since the last call."""
        if len(sys.modules) != self._module_count:
            self._list_modules()
        fresh = self._fresh
        self._fresh = []
        return fresh

    def _add(self, kind: str, name: str) -> None:
        if (kind, name) not in self._seen:
            self._seen.add((kind, name))
            self._fresh.append((kind, name))

    def _add_path(self, kind: str, given: Any) -> None:
        if isinstance(given, str | bytes | os.PathLike) and "\0" not in os.fsdecode(given):
            path = os.path.realpath(os.fsdecode(given))
            if not (is_installed(path) or _is_bytecode_cache(path)):
                self._add(kind, path)

    def _list_modules(self) -> None:
        """Compiled modules, and source that has a cached form, are loaded without an `open` of their file."""
        modules = sys.modules.copy()
        for name in modules.keys() - self._modules:
            is_module = issubclass(type(modules[name]), ModuleType)  # asked in ways that wake no lazy module
            file = object.__getattribute__(modules[name], "__dict__").get("__file__") if is_module else None
            if isinstance(file, str) and os.path.isabs(file):
                self._add_path(FILE, file)
                if not _PACKAGE_FOLDERS.isdisjoint(file.split(os.sep)):
                    self._add(MODULE, name.partition(".")[0])
        self._modules = set(modules)
        self._module_count = len(modules)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._opened(arguments[0], arguments[2])
        elif event == "ctypes.dlopen":
            self._add_path(FILE, arguments[0])
        elif event == "sqlite3.connect":
            self._add_path(FILE, _parse_database_path(arguments[0]))
        elif event == "os.rename":
            self._add_path(WROTE, arguments[1])
        elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn") and _called_by_user(sys._getframe(1)):
            self._add_path(PROGRAM, shutil.which(arguments[0]))
            self._add(COMMAND, os.path.basename(os.fsdecode(arguments[0])))
        elif event == "os.system":
            self._add(COMMAND, "sh")
        elif event == "socket.connect" and isinstance(arguments[1], tuple):
            self._add(HOST, str(arguments[1][0]))
        elif event == STRAY_EVENT:
            self._add(SEEDS, "outside its lane")

    def _opened(self, path: Any, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._add_path(WROTE, path)
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._add_path(FILE, path)

    def _watch_variables(self) -> None:
        """Only those that the user's own lines read: libraries read dozens."""
        add = self._add

        class Watched(type(os.environ)):  # type: ignore[misc]
            def __getitem__(self, name: str) -> str:
                if _called_by_user(sys._getframe(1)) and sys._getframe(1).f_code.co_name not in _WHOLESALE:
                    add(VARIABLE, os.fsdecode(name))  # `os.get_exec_path` also asks with bytes
                return super().__getitem__(name)

        os.environ.__class__ = Watched


def _called_by_user(frame: Any) -> bool:
    while frame and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    file = frame.f_code.co_filename if frame else "<"
    return not file.startswith("<") and not is_installed(os.path.realpath(file))
