import codecs

import pytest

from drop7.protocol.load import load_protocol
from drop7.store import shipped
from drop7.store.errors import Drop7Error
from tests.lab import edit

SOURCE = shipped.PROTOCOLS / "manifold-gail.toml"


def meaning(path):
    protocol = load_protocol(path).protocol
    return protocol.meaning(dict.fromkeys(protocol.inputs, ""))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ppo.learning_rte": 1}, "ppo.learning_rte: there is no such key; did you mean `learning_rate`?"),
        ({"ppo.iterations": "48"}, "ppo.iterations: '48' won't do; give a whole number"),
        ({"ppo.iterations": True}, "ppo.iterations: True won't do"),
        ({"ppo.iterations": -1}, "ppo.iterations: -1 won't do; it should be greater than or equal to 1"),
        ({"ppo.gamma": float("nan")}, "ppo.gamma: nan won't do; give a finite number"),
        ({"ppo.clip": None}, "ppo.clip: missing"),
        ({"evaluation.games": 1}, "evaluation.games: 1 won't do; give at least 2"),
        ({"selection.games": 1, "lanes.validation": 0x13000000}, "selection.games: 1 won't do; give at least 2"),
        ({"format": 2}, "format: version 2 is newer"),
        ({"kind": "ppoo"}, "did you mean `ppo`?"),
        ({"name": "../up"}, "name: '../up' is not a name"),
        ({"inputs.curriculum": None}, "inputs.curriculum: a manifold-gail protocol needs this input"),
        ({"inputs.other": {"path": "a", "fingerprint": "0x" + "1" * 16}}, "inputs.other.fingerprint: nothing would"),
        ({"lanes.held_out": 2**32 - 5}, "lanes.held_out: 32 seeds from 0xfffffffb don't fit"),
        ({"lanes.held_out": 0x3D6B1000 + 48 * 512 - 1}, "overlaps the training lane"),
        ({"lanes.training": 0x3D6B03FF}, "overlaps the replay lane"),
        ({"lanes.held_out": 0x4D000000}, "protected seeds (top byte 0x4d)"),
        ({"lanes.training": 0x7CFFFFFF}, "protected seeds (top byte 0x7d)"),
        ({"lanes.replay": 0xD7FFFFFF}, "protected seeds (top byte 0xd7)"),
        ({"gates.meanScor": {"at_least": 1}}, "did you mean `meanScore`?"),
        ({"gates.lowerBound": {"above": 1}}, 'add versus = "inherited"'),
        ({"gates.meanScore": {"above": 1, "at_least": 2}}, "exactly one"),
    ],
)
def test_a_bad_field_gets_one_message(tmp_path, changes, message):
    with pytest.raises(Drop7Error) as raised:
        load_protocol(edit(tmp_path / "mine.toml", changes, SOURCE))
    assert message in str(raised.value)
    assert "mine.toml: " in str(raised.value)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"#\n" * 40_000, "past the limit"),
        (b"a = " + b"[\n" * 9000 + b"]\n" * 9000, "nest more than 8"),
        (b"a." * 20 + b"a = 1", "nest more than 8"),
        (b"a." * 9000 + b"a = 1", "longer than 2,000"),
        ("format = 1".encode("utf-16"), "save the file as UTF-8"),
        (b"format = = 1", "not valid TOML"),
        (b"", "write format = 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_message(tmp_path, data, message):
    (tmp_path / "mine.toml").write_bytes(data)
    with pytest.raises(Drop7Error, match=f"mine.toml: .*{message}"):
        load_protocol(tmp_path / "mine.toml")


def test_spelling_does_not_change_the_meaning(tmp_path):
    text = SOURCE.read_text().replace("iterations = 48", "iterations = 0x30").replace("epochs = 4\n", "epochs = 4.0\n")
    text = text.replace("c963ac", "C963AC").replace("death = -5.0", "death = -5").replace("\n", "\r\n\r\n")
    (tmp_path / "mine.toml").write_bytes(codecs.BOM_UTF8 + text.encode())
    assert meaning(tmp_path / "mine.toml") == meaning(SOURCE)


@pytest.mark.parametrize("name", shipped.protocol_names())
def test_every_shipped_protocol_pins_its_inputs(name):
    file = load_protocol(name)
    assert file.protocol.name == name
    assert {key: pinned.sha256 for key, pinned in file.read_inputs().items()} == {
        key: declared.sha256 for key, declared in file.protocol.inputs.items()
    }
