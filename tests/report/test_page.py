import shutil

import pytest

import drop7
from drop7.protocol import gates
from drop7.protocol.meaning import protocol_of
from drop7.protocol.result import result_in
from drop7.protocol.specs import LIGHT
from drop7.report.gate_words import TITLES
from drop7.report.held_out import held_out_comparison
from drop7.report.view import view_of
from drop7.store import shipped
from drop7.store.manifest import FinishedFolder
from drop7.store.observer import unwatched
from tests.lab import PLAYGROUND, read_json
from tests.report.pages import NINE, texts, visit, written
from tests.runner.test_selection import SWEEP
from tests.runner.test_sequential import SEQUENTIAL

HOSTILE = "<img src=x onerror=document.title='ran'>$\\frac$ & {{ 7*7 }}"


def legends(browser):
    figures = browser.find_elements("css selector", ".charts figure")
    return {figure.get_attribute("aria-label"): texts(figure, ".legend li") for figure in figures}


def test_a_runs_page_leads_with_what_was_tested_and_its_gates_in_words(tmp_path, browser):
    text = visit(browser, written(tmp_path, "manifold-gail"))
    for expected in (
        "missing 8 of 8",
        "170,754\ncandidate is a PPO network over the fair search, trained in this run by PPO with a discriminator's",
        "The mean score must be at least 300,000. It is 170,754: short by 129,246 (43%).",
        "The number of games that beat inherited in both score and moves must be at least 20.",
        "the discriminator's area under the ROC curve",
        "0.924806",
        "0x3d6c0000",
        "Mean chain depth",
    ):
        assert expected.lower() in text.lower()
    assert browser.execute_script("return element('gates').children[7].getBoundingClientRect().bottom < innerHeight")


def test_every_metric_has_words():
    metrics = {metric for name in dir(gates) if name.endswith("_METRICS") for metric in getattr(gates, name)}
    assert len(metrics) > 30
    assert metrics <= TITLES.keys()


def test_a_sweeps_page_gives_its_rule(lab):
    lab("run", lab.protocol(SWEEP))
    page = (lab.runs / "small/report.html").read_text()
    assert "picked from 4 trainings" in page
    assert f"the mean gain in score over fairD1. That was trial {lab.result()['chosen'] + 1}, with " in page


def test_a_studys_page_shows_its_arms_in_words_and_charts(lab, browser, monkeypatch):
    monkeypatch.setattr("drop7.review.marks._GLANCED_MOVES", 10_000)
    assert lab("report", shipped.RESULTS / "shaping", "--output", "page.html").code == 0
    text = visit(browser, lab.path / "page.html", "#game=200")
    assert "shaped can't be told from plain with 8 trainings: the difference lies from -1,301 to 2,273" in text
    assert "shaped − plain" in text
    assert "This page judged only its earlier games" in text
    charts = legends(browser)
    assert charts["Mean score of training games"] == ["plain", "shaped"]
    assert charts["Survival"] == ["plain", "shaped", "fairD1"]


def test_nine_policies_open_on_their_ranking_and_a_matrix(tmp_path, browser):
    text = visit(browser, written(tmp_path, "nine"))
    assert text.index("value:d1") < text.index("Every pair")
    assert "is better than" not in text
    rows = [texts(row, "td") for row in browser.find_elements("css selector", "#matrix tbody tr")]
    assert (rows[0][0], rows[0][-1][:3], rows[-1][0][:3]) == ("", "▲ +", "▼ -")
    assert legends(browser)["Scores"] == NINE


def test_a_sequential_test_is_drawn_look_by_look(lab):
    pair = drop7.compare("fair:d1", "fair:d1,samples=1", sequential=True, games=96, judging="light").pairs[0]
    assert [look.games for look in pair.looks] == [32, 64, 96]
    assert pair.looks[-1].interval == pair.interval
    assert lab("run", lab.comparison(SEQUENTIAL), "--rehearse").code == 0
    assert "candidate − random, look by look" in (lab.runs / "versus.rehearsal-001/report.html").read_text()


def test_a_gymnasium_run_shows_its_returns_against_the_mark(tmp_path, browser):
    text = visit(browser, written(tmp_path, "acrobot"))
    assert "The mean return must be at least -90. It is -67.53: clear by 22.5." in text
    assert legends(browser)["The returns of the held-out episodes"] == ["one episode", "mean", "pass mark, -90"]


def test_a_reviews_page_draws_each_position_and_links_to_its_move(lab, browser):
    review = lab.json("review", "centre", "random", "--games", 4, "--depth", 1, "--html", "page.html")
    worst = review["policies"][1]["costliest"][0]
    visit(browser, lab.path / "page.html")
    assert len(browser.find_elements("css selector", ".positions .board .better")) == 5 + 4 + 4
    browser.find_elements("css selector", ".positions a")[-4].click()
    browser.execute_async_script("setTimeout(arguments[0], 50)")
    assert texts(browser, ".blundered") == [
        f"A blunder: column {worst['betterColumn'] + 1} is better by {worst['pointsLost']:,} points."
    ]


def test_users_text_stays_text(lab, browser):
    lab("run", lab.protocol(PLAYGROUND | {"hypothesis": f"</p></script>{HOSTILE}"}))
    assert f"</p></script>{HOSTILE}" in visit(browser, lab.runs / "small/report.html")
    (lab.path / "<").mkdir()
    name = shutil.copy(shipped.INPUTS / "curriculum-ppo.bin", f"</script>{HOSTILE}")
    for command in (("compare", "centre"), ("review", "--depth", 1)):
        assert lab(command[0], name, "random", *command[1:], "--games", 8, "--html", "page.html").code == 0
        assert f"The games of {name}" in visit(browser, lab.path / "page.html")
        assert browser.find_elements("tag name", "img") == []


@pytest.mark.parametrize("name", [name for name in shipped.protocol_names() if (shipped.RESULTS / name).is_dir()])
def test_every_shipped_run_has_a_page(lab, name, monkeypatch):
    monkeypatch.setattr("drop7.report.held_out.judging_that_pays", lambda *_: LIGHT)  # the full judge is tested below
    monkeypatch.setattr("drop7.review.marks._GLANCED_MOVES", 2000)
    assert lab("report", shipped.RESULTS / name, "--output", "page.html").code == 0
    assert (
        f"{name} {read_json(shipped.RESULTS / name / 'result.json')['status']}" in (lab.path / "page.html").read_text()
    )


@pytest.mark.slow
def test_a_run_of_the_first_release_gets_the_adjusted_mean_that_the_docs_give(lab):
    assert lab("report", shipped.RESULTS / "champion", "--output", "page.html").code == 0
    assert "590,006 / 4,157" in (lab.path / "page.html").read_text()
    assert "590,006 ± 4,157" in (shipped.ROOT / "docs/player.md").read_text()


@pytest.mark.parametrize("page", ["README.md", "docs/player.md"])
def test_the_headline_figures_are_the_records(page):
    summary = read_json(shipped.RESULTS / "champion-2/result.json")["heldOut"]["summaries"]["candidate"]
    text = (shipped.ROOT / page).read_text()
    for figure in ("meanScore", "scoreLowerBound", "adjustedMeanScore", "adjustedStandardError"):
        assert f"{summary[figure]:,.0f}" in text


def test_page_names_the_gate_that_a_predecessor_failed(lab):
    assert lab("report", shipped.RESULTS / "manifold-gail", "--output", "figure.pdf").refused("writes .html, not .pdf")
    assert lab("report", shipped.RESULTS / "manifold-gail", "--output", "page.html").code == 0
    assert "oracle-manifold (stopped: " in (lab.path / "page.html").read_text()


def test_page_without_a_viewer_keeps_no_actions_in_memory():
    folder = FinishedFolder(shipped.RESULTS / "pendulum")
    result = result_in(folder)
    comparison, totals = held_out_comparison(view_of(protocol_of(result.protocol, "run"), result, folder), unwatched)
    assert [cohort.games for cohort in comparison.policies] == [[], []]
    assert len(totals["candidate"]) == 100
