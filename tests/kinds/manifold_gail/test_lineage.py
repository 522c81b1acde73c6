"""The published figures, remade through the command line."""

import hashlib

import pytest

from drop7.store import shipped
from drop7.store.manifest import FinishedFolder
from tests.lab import PLAYGROUND, edit, read_json

ORIGINAL_KEYS = read_json(shipped.ROOT / "tests/fixtures/original-keys.json")


def test_the_curriculum_has_the_published_bytes(lab):
    assert lab("run", "oracle-curriculum").code == 0
    made = hashlib.sha256((lab.runs / "oracle-curriculum/curriculum.jsonl").read_bytes()).hexdigest()
    assert made == "c963ac242994e7d18020fd7369954be2f4015d7f6c972f6d5fffe79c371db226"


def test_the_first_experiment_stops_on_coverage_with_the_published_figures(lab):
    assert lab("run", "oracle-manifold", "--threads", 1).code == 2
    result = lab.result("oracle-manifold")
    assert result["status"] == "stopped"
    assert [event for event in result["events"] if event["type"] == "opening"] == []
    metrics, details = result["preflight"]["metrics"], result["preflight"]["details"]
    assert (metrics["matchedPairs"], metrics["coverage"]) == (3032, 0.740234375)
    assert details["curriculumFingerprint"] == "0x8657ac0dc83c6041"
    assert (details["negativeStates"], details["matchFingerprint"]) == (54_397, "0xc1adc1ba7dae1d99")
    assert [fold["pairs"] for fold in details["heldout"]] == [1503, 1529]
    table = [own[key] for own in (*details["heldout"], details["allFit"]) for key in ("auc", "matchedPairRanking")]
    assert table == pytest.approx([0.924806, 0.930140, 0.915419, 0.912361, 0.945853, 0.941953], abs=1e-6)
    assert details["allFit"]["loss"] == pytest.approx(0.291224, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("oracle-curriculum.jsonl", "oracle-curriculum/curriculum.jsonl"),
        ("curriculum-ppo.bin", "curriculum-ppo/candidate.bin"),
        ("oracle-manifold-preflight.json", "oracle-manifold/preflight.json"),
    ],
)
def test_each_pinned_input_is_what_its_protocol_made(name, made):
    run_name, file_name = made.split("/")
    assert (shipped.INPUTS / name).read_bytes() == FinishedFolder(shipped.RESULTS / run_name).read(file_name)


def test_artifacts_and_lines_hold_every_key_of_the_originals(lab):
    name = lab.protocol()
    lines = lab("--self-test", name).lines | lab("--preflight", name).lines | lab("--run", name).lines
    for source, keys in ORIGINAL_KEYS.items():
        document = lines[source] if source.isupper() else read_json(lab.runs / "small" / source)
        for key in keys:
            value = document
            for part in key.split("."):
                assert part.isdigit() or part in value, f"{source}: {key}"
                value = value[int(part) if part.isdigit() else part]


@pytest.mark.slow
@pytest.mark.parametrize(("lane", "rate", "code"), [*((lane, 0.002, 0) for lane in range(10)), (0, 0.0, 2)])
def test_quickstart_passes_because_it_learns(lab, lane, rate, code):
    changes = {"lanes.training": PLAYGROUND["lanes.training"] + lane * 0x10000, "ppo.learning_rate": rate}
    assert lab("run", edit(lab.path / "mine.toml", changes, shipped.PROTOCOLS / "quickstart.toml")).code == code
