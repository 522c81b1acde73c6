import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

import drop7
from drop7.store import shipped
from tests.lab import read_json
from tests.report.pages import texts, visit, written

GAMES = read_json(shipped.RESULTS / "manifold-gail/games.json")["games"]


@pytest.fixture
def page(tmp_path, browser):
    path = written(tmp_path, "manifold-gail")
    visit(browser, path)
    return path


def find(browser, name):
    return browser.find_element("id", name)


def ask_for(browser, game):
    find(browser, "game").send_keys(Keys.CONTROL, "a")
    find(browser, "game").send_keys(game, Keys.ENTER)


def until(browser, condition):
    return WebDriverWait(browser, 20, 0.02).until(lambda _: condition())


def described(policy, number):
    row = GAMES[policy][number - 1]
    return f"Game {number}, seed {row['seed']:#010x}, final score {row['score']:,}"


def test_its_rules_are_the_kernels_wave_for_wave(browser, page):
    scores = browser.execute_script("return policyNames.map(p => [p, gamesOf(p).map(g => framesIn(g).at(-1).score)])")
    assert dict(scores) == {name: [row["score"] for row in rows] for name, rows in GAMES.items()}
    row = max(GAMES["candidate"], key=lambda row: row["maximumChain"])
    frames = browser.execute_script("return framesOf(...arguments)", row["seed"], row["columns"])
    for frame, move in zip(frames, drop7.replay(row["seed"], row["columns"]), strict=False):
        waves = [step for step in frame["steps"] if step["kind"] == "wave"]
        assert [
            (wave["popped"], wave["cracked"], {cell: wave["board"][cell] for cell in wave["revealed"]}, wave["points"])
            for wave in waves
        ] == [(list(wave.popped), list(wave.cracked), wave.revealed, wave.points) for wave in move.waves]


def test_a_move_shows_its_drop_its_waves_and_its_rise(browser, page):
    row = GAMES["candidate"][0]
    moves = enumerate(drop7.replay(row["seed"], row["columns"]), 1)
    number, move = next((number, move) for number, move in moves if move.rose and len(move.waves) > 1)
    browser.get("about:blank")
    visit(browser, page, f"#move={number}")
    titles = [f"Wave {depth}: +{wave.points:,}" for depth, wave in enumerate(move.waves, 1)]
    titles.insert(sum(not wave.after_rise for wave in move.waves), "Rise: +17,000")
    assert texts(browser, ".steps b") == ["Drop", *titles]


def test_a_game_is_found_by_number_or_seed_and_a_missing_one_is_named(browser, page):
    seed = GAMES["candidate"][11]["seed"]
    for typed in ("12", f" {seed:#X} ", f"{seed:,}"):
        ask_for(browser, typed)
        assert texts(browser, ".which") == [described("candidate", 12)]
    for typed in ("5000", "0", "0x0c", "1.5", "-1", "twelve"):
        ask_for(browser, typed)
        assert f"no game “{typed}”" in find(browser, "message").text
        assert texts(browser, ".which") == []
    visit(browser, page, "#policy=nobody")
    until(browser, lambda: "no policy “nobody”" in find(browser, "message").text)


def test_the_list_sorts_and_opens_a_game(browser, page):
    for _ in range(2):
        browser.find_element("xpath", "//th/button[text()='Score']").click()
    best = sorted(GAMES["candidate"], key=lambda row: -row["score"])
    assert texts(browser, "#list td:nth-child(3)") == [f"{row['score']:,}" for row in best[:10]]
    find(browser, "later").click()
    browser.find_element("css selector", "#list td:nth-child(3)").click()
    until(browser, lambda: texts(browser, ".which") == [described("candidate", GAMES["candidate"].index(best[10]) + 1)])


def test_switching_policy_keeps_the_move_and_two_play_side_by_side(browser, page):
    ActionChains(browser).send_keys(*[Keys.RIGHT] * 7, Keys.LEFT).perform()
    Select(find(browser, "policy")).select_by_visible_text("fairD1")
    Select(find(browser, "versus")).select_by_visible_text("inherited")
    assert texts(browser, ".which") == [described("fairD1", 1), described("inherited", 1)]
    assert [caption.split(" of ")[0] for caption in texts(browser, ".caption")] == ["Move 7", "Move 7"]
    left, right = (side.rect for side in browser.find_elements("css selector", ".side"))
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]


@pytest.mark.parametrize("is_cached", [True, False])
def test_controls_and_board_agree_after_back_and_reload(browser, page, is_cached):
    if not is_cached:
        browser.execute_script("addEventListener('unload', () => {})")
    Select(find(browser, "policy")).select_by_visible_text("inherited")
    ask_for(browser, "7")
    find(browser, "forward").click()
    until(browser, lambda: browser.current_url.endswith("#policy=inherited&game=7&move=2"))
    visit(browser, written(page.parent, "acrobot"))
    for come_back in (browser.back, browser.refresh):
        come_back()
        controls = [find(browser, name).get_attribute("value") for name in ("policy", "game", "move")]
        assert (controls, texts(browser, ".which")) == (["inherited", "7", "2"], [described("inherited", 7)])
        assert texts(browser, ".caption")[0].startswith("Move 2 of")


def test_the_end_gives_its_cause(browser, page):
    row = GAMES["candidate"][0]
    top = drop7.replay(row["seed"], row["columns"])[-1].after.rows[0]
    find(browser, "end").click()
    cause = texts(browser, ".cause")[0]
    assert cause.startswith("Lost at the rise: column")
    assert [digit for digit in cause if digit.isdigit()] == [str(at + 1) for at in range(7) if top[at] != "0"]
    visit(browser, written(page.parent, "nine"), "#policy=value:d1")
    capped = browser.execute_script("return gamesOf('value:d1').findIndex(game => game.capped)")
    ask_for(browser, capped + 1)
    find(browser, "end").click()
    assert texts(browser, ".cause") == ["Still alive at the cap of 100 moves, where play was stopped."]


def test_a_blunder_is_marked_on_the_curve_and_can_be_jumped_to(browser, page):
    Select(find(browser, "policy")).select_by_visible_text("inherited")
    marks = [mark.get_attribute("data-move") for mark in browser.find_elements("css selector", ".danger .blunder")]
    find(browser, "blunder").click()
    assert find(browser, "move").get_attribute("value") == next(mark for mark in marks if mark != "1")
    assert texts(browser, ".blundered")[0].startswith("A blunder: column")


def test_the_board_has_words_for_a_screen_reader(browser, page):
    row = GAMES["candidate"][0]
    assert browser.find_element("css selector", ".now .board").accessible_name.count(": cover.") == 7
    dropped = drop7.replay(row["seed"], row["columns"])[0].before.next_disc
    words = browser.find_element("css selector", ".steps .board").accessible_name
    assert f"Column {int(row['columns'][0]) + 1}: cover, {dropped}." in words
