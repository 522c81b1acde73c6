import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drop7.game.state import fault, unpack
from drop7.kinds.curriculum.file import decode_curriculum
from drop7.store import shipped
from drop7.store.errors import Drop7Error

FIRST, SECOND = (shipped.INPUTS / "oracle-curriculum.jsonl").read_bytes().split(b"\n", 2)[:2]
BOARD = SECOND.split(b'"board":"')[1][:49]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"restart-v1", b"restart-v2", "format"),
        (b'Validated":true', b'Validated":1', "independentRestartValidated"),
        (b'"nextDisc"', b'"score":5,"nextDisc"', "nothing else"),
        (BOARD, b"x" * 49, "49 digits"),
        (BOARD, b"5" + b"0" * 48, "floats"),
        (BOARD, b"0" * 48 + b"1", "popped"),
        (BOARD, b"8" * 49, "no column is legal"),
        (SECOND, FIRST, "repeats line 1"),
        (SECOND, SECOND[:-9], "not valid JSON"),
        (SECOND, b"[" * 100_000, "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_line_is_named(old, new, message):
    with pytest.raises(Drop7Error, match=f"mine.jsonl: line 2: .*{message}"):
        decode_curriculum(FIRST + b"\n" + SECOND.replace(old, new), "mine.jsonl")


def test_a_resaved_file_holds_the_same_states():
    resaved = codecs.BOM_UTF8 + FIRST + b"\r\n\r\n" + SECOND + b"\r\n"
    assert (decode_curriculum(resaved, "") == decode_curriculum(FIRST + b"\n" + SECOND, "")).all()


@given(
    at=st.integers(0, 150),
    cut=st.integers(0, 4),
    inserted=st.binary(max_size=3) | st.text('0189"{[,.-e').map(str.encode),
)
def test_any_edit_gives_a_playable_state_or_a_message(at, cut, inserted):
    try:
        states = decode_curriculum(FIRST[:at] + inserted + FIRST[at + cut :], "mine.jsonl")
    except Drop7Error as error:
        assert str(error).startswith("mine.jsonl: ")
    else:
        assert [fault(state) for state in unpack(states)] == [None]
