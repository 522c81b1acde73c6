import base64
import io
import re

import pypdf
import pytest

from tests.report.pages import visit, written

CUT_OFF = """
const right = document.documentElement.clientWidth;
const boxes = [...document.querySelectorAll("main *:not(svg *)")].filter((one) => one.checkVisibility());
const cut = boxes.filter((one) => one.getBoundingClientRect().right > right + 1 && one.id !== "spoken");
return [right, cut.map((one) => one.outerHTML.slice(0, 80))];
"""
BROKEN_WORDS = """
const broken = [];
for (const cell of document.querySelectorAll("th, td, .badge, .mean, #gates b")) {
  const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/[\\w,.]+/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
}
return broken;
"""
SIDE_BY_SIDE = {
    "manifold-gail": "#versus=inherited&move=5",
    "nine": "#policy=c51&versus=value:d1&move=20",
    "acrobot": "",
}


def resize(browser, width):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


@pytest.mark.parametrize("name", SIDE_BY_SIDE)
@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 703)])
def test_nothing_is_cut_off_on_a_phone_or_on_a4(tmp_path, browser, name, media, width):
    resize(browser, width)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
    visit(browser, written(tmp_path, name), SIDE_BY_SIDE[name])
    browser.execute_script("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert browser.execute_script(CUT_OFF) == [width, []]
    assert browser.execute_script(BROKEN_WORDS) == []


def test_every_figure_prints_and_each_title_stays_with_its_chart(tmp_path, browser):
    visit(browser, written(tmp_path, "nine"), SIDE_BY_SIDE["nine"])
    cells = browser.execute_script("return [...document.querySelectorAll('td')].map((cell) => cell.textContent)")
    printed = browser.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})
    pages = [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(base64.b64decode(printed["data"]))).pages]
    numbers = set(re.findall(r"\d+,\d{3}", " ".join(cells)))
    assert len(numbers) > 300
    assert numbers <= set(re.findall(r"\d+,\d{3}", " ".join(pages)))
    assert [page for page in pages if "Survival" in page] == [page for page in pages if "Share of games alive" in page]
    assert browser.find_elements("css selector", "details[open]") == []


def test_a_dark_theme_has_light_text_in_its_charts_too(tmp_path, browser):
    def brightness(selector, colour):
        style = f"return getComputedStyle(document.querySelector('{selector}')).{colour}"
        return sum(map(int, re.findall(r"\d+", browser.execute_script(style)))) / 3

    features = [{"name": "prefers-color-scheme", "value": "dark"}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    visit(browser, written(tmp_path, "acrobot"))
    assert brightness("body", "backgroundColor") < 40
    assert min(brightness("body", "color"), brightness(".chart text", "fill")) > 200
