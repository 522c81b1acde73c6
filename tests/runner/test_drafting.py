import pytest

from drop7.protocol.load import load_protocol

REST = """
    learner = { target = "mine:Mine", iterations = 2, games = 2 }  # kept
    evaluation = { games = 4, max_moves = 10 }
    gates.meanScore.at_least = 1
    limits = { preflight_seconds = 9, wall_seconds = 9, memory_mib = 9 }
"""
INPUT = 'inputs.source.path = "mine.py"'


@pytest.mark.parametrize(
    ("top", "bottom"),
    [
        (f"lanes = {{ training = 0x11000000, held_out = 0x12000000 }}\n{INPUT}", ""),
        (f"lanes = {{training=0x11000000,held_out=0x12000000}}  # both\n{INPUT}", ""),
        (f"lanes.training = 0x11000000\nlanes.held_out = 0x12000000\n{INPUT}", ""),
        (f"\"lanes\".training = 0x11000000\n{INPUT}\nlanes . 'held_out' = 0x12000000", ""),
        ('inputs = { source = { path = "mine.py" } }', "[ lanes ]\ntraining = 285212672\nheld_out = 3.01989888e8"),
        ("", '[inputs]\nsource.path = "mine.py"\n["lanes"]\ntraining = 0x11000000\nheld_out = 0x12000000'),
    ],
)
@pytest.mark.parametrize("flag", ["--from", "--supersede"])
def test_any_spelling_of_a_table_is_copied(lab, monkeypatch, top, bottom, flag):
    monkeypatch.setattr("drop7.kinds.custom.settings.CustomProtocol.needs_checking", False)
    lab.write("mine.py", "")
    source = lab.write("old.toml", f'format = 1\nname = "old"\nkind = "custom"\n{top}\n{REST}\n{bottom}')
    assert lab("seal", source).code == lab("new", "next", flag, source).code == 0
    old, new = load_protocol(source), load_protocol("next.toml")
    changed = {"name", "lanes", "supersedes"}
    assert new.protocol.model_dump(exclude=changed) == old.protocol.model_dump(exclude=changed)
    assert (new.protocol.lanes.held_out == 0x12000000, new.protocol.supersedes == "old") == (flag == "--supersede",) * 2
    assert b"# kept" in new.source
