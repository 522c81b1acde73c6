"""The ledgers that this user has used on this machine, so that their seeds are guarded from any folder."""

import os
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import orjson
import platformdirs

from drop7.store.errors import Drop7Error
from drop7.store.files import MIB, check_format, parse_json, read_bytes, sha256, write_atomically
from drop7.store.ledger import Ledger

_FORMAT = "drop7-known-ledger-v1"


def state_folder() -> Path:
    """Apart from the cache, which anyone may empty."""
    return Path(os.environ.get("DROP7_STATE_DIR") or platformdirs.user_state_dir("drop7"))


def remember(ledger: Ledger) -> bool:
    """Whether it is now known. Each ledger has a file of its own, so that no lock is needed."""
    spelt = quote(os.fsencode(ledger.path.resolve()))  # a path need not be UTF-8
    entry = state_folder() / "ledgers" / f"{sha256(spelt.encode())[:24]}.json"
    try:
        if not os.path.isfile(entry):  # noqa: PTH113 (Path.is_file raises where a folder can't be entered)
            write_atomically(entry, orjson.dumps({"format": _FORMAT, "ledger": spelt}))
    except Drop7Error:
        return False
    return True


def known_ledgers() -> list[Ledger]:
    """Those that still exist. The others stay listed, since a disk may come back."""
    ledgers = []
    for entry in sorted(state_folder().glob("ledgers/[!.]*.json")):
        try:
            document = parse_json(read_bytes(entry, MIB), entry)
            check_format(document, _FORMAT, entry)
        except Drop7Error as error:
            raise Drop7Error(f"{error}; or delete it, and run `drop7 list` in each of your projects") from error
        ledgers.append(Ledger(Path(os.fsdecode(unquote_to_bytes(document["ledger"])))))
    return [ledger for ledger in ledgers if os.access(ledger.path, os.R_OK)]
