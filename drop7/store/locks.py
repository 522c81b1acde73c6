"""Locks between processes. The system frees one when its holder dies, however that happens."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drop7.store.errors import Drop7Error
from drop7.store.files import make_folder

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL)


def _require_flock(folder: Path) -> None:
    """Without it, filelock says that the lock is taken, or uses a kind that outlives a killed holder."""
    if os.name != "posix":
        return
    import fcntl

    with tempfile.TemporaryFile(dir=folder, prefix=".") as probe:
        try:
            fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in _NO_LOCKS:
                raise Drop7Error(
                    f"{folder}: this file system can't lock files (flock: {error.strerror}), so two runs could "
                    "collide; work on a local disk, or mount this one with locking"
                ) from error


@contextmanager
def exclusive(path: Path, busy: str, wait_seconds: float = 0) -> Iterator[None]:
    """Hold the lock at `path`, or refuse with the message `busy`."""
    import filelock  # it imports asyncio, which commands that take no lock shouldn't wait for

    lock = filelock.FileLock(path, timeout=wait_seconds)
    try:
        make_folder(path.parent)
        _require_flock(path.parent)
        lock.acquire()
    except filelock.Timeout as error:
        raise Drop7Error(busy) from error
    except OSError as error:
        raise Drop7Error(f"{path.parent}: can't write in this folder ({error.strerror}); choose another") from error
    try:
        yield
    finally:
        lock.release()
