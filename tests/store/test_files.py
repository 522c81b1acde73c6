import errno
import fcntl
import os

import pytest

from drop7.store.files import write_atomically


def test_a_write_syncs_the_file_then_its_folder_and_any_new_folder(tmp_path, monkeypatch):
    path, synced = tmp_path / "new" / "file", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    write_atomically(path, b"data")
    assert synced == [(tmp_path.stat().st_ino, False), (path.stat().st_ino, False), (path.parent.stat().st_ino, True)]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_is_named(lab, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    assert lab("seal", lab.comparison({})).refused("can't lock files", "local disk")
    assert lab("run", "versus", "--rehearse").refused("can't lock files")
    assert lab("compare", "random", "--games", 2).code == 0
