"""Where pinned files lie in a copy of them. A file's *place* is its path from the protocol's folder."""

import os
import posixpath
from collections.abc import Collection
from pathlib import Path

from drop7.store import shipped
from drop7.store.files import typed_path

ELSEWHERE = "_inputs"
"""Holds the inputs that have no lasting path from the protocol: shipped ones, and those at an absolute path."""
CARRIED = "code"
"""The folder of a run that holds the copy."""


def place_of(name: str, declared: str, folder: Path) -> str:
    """The place of the input `name`, whose protocol is in `folder` and gives its path as `declared`."""
    path = typed_path(declared)
    if declared.startswith(shipped.PREFIX):
        return f"{ELSEWHERE}/{name}/{Path(declared.removeprefix(shipped.PREFIX)).name}"
    if not path.is_absolute():
        return posixpath.normpath(path.as_posix())
    for known in (path, Path(os.path.realpath(path))):
        if known.is_relative_to(folder) and ".." not in known.parts:
            return known.relative_to(folder).as_posix()
    return f"{ELSEWHERE}/{name}/{path.name}"


def home_of(places: Collection[str]) -> str:
    """The protocol's folder within a copy: deep enough that every `../` stays inside."""
    return "/".join(["_"] * max((place.split("/").count("..") for place in places), default=0)) or "."


def nested(places: Collection[str], root: str = ".") -> dict[str, str]:
    """Each place's path in a copy at `root`."""
    home = home_of(places)
    return {place: posixpath.normpath(posixpath.join(root, home, place)) for place in places}
