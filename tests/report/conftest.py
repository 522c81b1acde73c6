import os
import shutil

import pytest
from selenium import webdriver


@pytest.fixture(scope="session")
def chrome(tmp_path_factory):
    options, driver = webdriver.ChromeOptions(), shutil.which("chromedriver")
    if not (driver and (binary := shutil.which("chromium") or shutil.which("google-chrome"))):
        pytest.skip("no Chromium and chromedriver on the PATH, so the report was not tested in a browser")
    options.binary_location = binary
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync"]
    flags += ["disable-component-update", "window-size=1100,900", f"user-data-dir={tmp_path_factory.mktemp('profile')}"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def browser(chrome):
    chrome.get("about:blank")
    yield chrome
    chrome.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    chrome.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "", "features": []})
    assert chrome.get_log("browser") == []
