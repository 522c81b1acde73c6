import shlex
import shutil
import sys

import pytest

import drop7
from drop7.store import shipped

PASSES, FAILS = {"meanScore": {"above": 0}}, {"meanScore": {"above": 10**9}}


def comparison(lab, name, policy, changes):
    small = {"evaluation.games": 2, "evaluation.max_moves": 5, "evaluation.baselines": {}, "gates": PASSES}
    draft = lab.comparison(small | {"name": name, "candidate.policy": policy} | changes)
    return (lab.path / draft).rename(f"{name}.toml").name


@pytest.fixture
def ship(lab, monkeypatch):
    """Ship a line of protocols, named for their places. The Nth plays fair:d1sN, and one with no gates never runs."""

    def ship_line(*line):
        earlier = None
        for number, gates in enumerate(line, 1):
            changes = {"supersedes": earlier, "lanes.held_out": 0x12000000 + 16 * number, "gates": gates or PASSES}
            earlier = ("first", "second", "third", "fourth")[number - 1]
            file = comparison(lab, earlier, f"fair:d1s{number}", changes)
            assert lab("seal", file).code == 0
            if gates:
                assert lab("run", file).code == (0 if gates is PASSES else 2)
        protocols = lab.path / "shipped"
        protocols.mkdir()
        shutil.copy(shipped.PROTOCOLS / "fair-depth.toml", protocols)  # the lab's comparisons begin from it
        for path in lab.path.glob("*.toml"):
            path.rename(protocols / path.name)
        (lab.runs / "value").symlink_to(shipped.RESULTS / "value")  # the judge of luck
        monkeypatch.setattr(shipped, "PROTOCOLS", protocols)
        monkeypatch.setattr(shipped, "RESULTS", lab.runs)
        monkeypatch.setattr(shipped, "LEDGER", lab.path / "artifacts" / "ledger")

    return ship_line


def plays(name, samples):
    return drop7.load_policy(name).identity == drop7.load_policy(f"fair:d1s{samples}").identity


@pytest.mark.parametrize(
    ("line", "latest"),
    [
        ((PASSES, PASSES), 2),
        ((PASSES, FAILS), 1),
        ((FAILS, FAILS), 1),
        ((PASSES, None, PASSES, FAILS), 3),
    ],
)
def test_a_command_plays_the_last_successor_that_passed(ship, line, latest):
    ship(*line)
    assert plays("first", latest)


def test_a_number_names_a_place_in_the_line(lab, ship):
    ship(PASSES, FAILS, None, PASSES)
    assert all(plays(f" First@{number}", number) for number in (1, 2, 4))
    assert plays("second@3", 4)
    assert plays("first@2,samples=7", 7)
    for wrong in ("first@3", "first@5", "first@0", "first@", "first@two", "first @1"):
        assert lab("compare", wrong).refused(wrong, "write first@1 or first@2 or first@4")
    assert lab("seal", comparison(lab, "mine", "first@3", {})).refused("candidate.policy", "write first@1 or")


@pytest.mark.parametrize(("name", "samples"), [("first", 2), ("first@1", 1), ("first@2", 2)])
def test_new_seal_gives_a_name_the_meaning_that_it_has_in_commands(lab, ship, name, samples):
    ship(PASSES, PASSES)
    file = comparison(lab, "mine", name, {})
    assert ("first is sealed as first@2" in lab("seal", file).out) == (name == "first")
    assert lab("run", file).code == 0
    assert plays(lab.runs / "mine", samples)
    assert lab("verify", lab.runs / "mine").code == 0


def test_seal_keeps_its_version_when_a_later_one_is_bundled(lab, ship, monkeypatch):
    ship(PASSES, PASSES)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("drop7.protocol.shipped_names._latest_number", lambda protocol: 1)
        assert lab("seal", comparison(lab, "mine", "first", {})).code == 0
    assert lab("run", "mine.toml").code == lab("verify", lab.runs / "mine").code == 0
    assert plays(lab.runs / "mine", 1)
    assert lab("new", "copy", "--from", "mine.toml").code == 0
    assert 'policy = "first@1"' in (lab.path / "copy.toml").read_text()


WRAPPER = """
from pathlib import Path

import drop7
from drop7.cli import main
from drop7.store import shipped

shipped.PROTOCOLS, shipped.RESULTS, shipped.LEDGER = map(Path, {folders})
if __name__ == "__main__":
    main()
choose = drop7.load_policy("first")
"""


@pytest.mark.parametrize(
    "policy", ["py:mine:choose", f"cmd:{shlex.quote(sys.executable)} mine.py d7p first"], ids=["function", "program"]
)
def test_a_protocols_code_keeps_the_policy_that_it_names(lab, ship, policy):
    def score(name):
        found = lab.json("compare", name, "--games", 2, "--max-moves", 30, "--run-code")
        return found["policies"][0]["summary"]["meanScore"]

    ship(PASSES, PASSES)
    folders = [str(folder) for folder in (shipped.PROTOCOLS, shipped.RESULTS, shipped.LEDGER)]
    lab.write("mine.py", WRAPPER.format(folders=folders))
    against_first = {"evaluation.max_moves": 30, "evaluation.baselines": {"first": "first@2"}}
    file = comparison(lab, "mine", policy, against_first | {"inputs.source": {"path": "mine.py"}})
    assert lab("seal", file).code == lab("run", file).code == 0
    sealed = lab.result("mine")["heldOut"]["summaries"]
    assert sealed["candidate"]["meanScore"] == sealed["first"]["meanScore"]
    assert score(lab.runs / "mine") == score("first@2") != score("first@1")


def test_the_first_champion_has_a_name_that_never_moves():
    identities = {
        drop7.load_policy(name).identity for name in ("champion@1", "value:d3@1", shipped.RESULTS / "champion")
    }
    assert len(identities) == 1


def test_the_second_champion_is_the_tactical_network_at_its_sealed_price():
    names = ("champion", "champion@2", "value:d1@2,depth=8,price=1.25", shipped.RESULTS / "champion-2")
    assert len({drop7.load_policy(name).identity for name in names}) == 1


@pytest.mark.parametrize(("depth", "price"), [(1, 0), (2, 200), (3, 30), (4, 7)])
def test_the_second_value_player_is_the_tactical_network_searched_best_first(depth, price):
    spelt_out = f"{shipped.RESULTS / 'tactical'},depth={depth},price={price}"
    assert drop7.load_policy(f"value:d{depth}@2").identity == drop7.load_policy(spelt_out).identity
