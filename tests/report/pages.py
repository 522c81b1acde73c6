"""Pages that several tests look at, each made once in a process."""

from functools import cache

import drop7
from drop7.report.page import comparison_page, run_page
from drop7.store import shipped

NINE = ["random", "centre", "c51", "value:d1", "linear-softmax", *(f"fair:d1,samples={count}" for count in range(1, 5))]


@cache
def page_of(name):
    if name == "nine":
        return comparison_page(drop7.compare(*NINE, games=24, max_moves=100, judging="light"))
    return run_page(shipped.RESULTS / name)


def written(folder, name):
    (folder / f"{name}.html").write_bytes(page_of(name))
    return folder / f"{name}.html"


def visit(browser, path, link=""):
    browser.get(path.resolve().as_uri() + link)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    return browser.find_element("tag name", "body").text


def texts(browser, selector):
    return [found.text for found in browser.find_elements("css selector", selector)]
