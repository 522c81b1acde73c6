"""Files that code names in its text. This finds what the audit can't see: the reads of programs and of native code."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from drop7.store.files import MIB
from drop7.usercode.audit import is_installed

_WORDS = re.compile(rb"[\w.~/+@-]+")
_LONGEST_NAME = 255


def _words(texts: Iterable[bytes]) -> set[str]:
    readable = (text for text in texts if len(text) <= MIB and b"\0" not in text)
    words = itertools.chain.from_iterable(map(_WORDS.findall, readable))
    return {word.decode() for word in words if len(word) <= _LONGEST_NAME}


def mentioned_files(texts: Iterable[bytes], folder: Path, modules: bool = False) -> Iterator[str]:
    """Each as it was written, relative to `folder` or absolute. With `modules`, `helper` stands for helper.py too."""
    beginnings = {"", "..", *(os.listdir(folder) if folder.is_dir() else ())}
    for word in sorted(_words(texts)):
        spellings = [os.path.expanduser(word), word.lstrip("/")]  # the second, for "$HERE/engine"
        if modules:
            spellings.append(f"{word.replace('.', '/')}.py")
        for name in dict.fromkeys(map(os.path.normpath, spellings)):
            path = folder / name
            if name.partition("/")[0] in beginnings and os.path.isfile(path) and not is_installed(str(path)):
                yield name
