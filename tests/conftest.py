from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import BROWSER, ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test sees the user's store, cache or keys, or writes into the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOPTALK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SHOPTALK_STORE", str(tmp_path / "dimensions.db"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name in (
        "OPENAI_API_KEY",
        "SHOPTALK_API_KEY",
        "SHOPTALK_SERVE_KEY",
        "OPENAI_BASE_URL",
        "SHOPTALK_CONFIG",
        "AICROWD_RUN_SEED",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("install Chromium to test the pages")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def opened(browser):
    """Opens out/report.html, which must fetch nothing and raise nothing."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))

    def open_report(width=1280, folder="out"):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(Path(folder, "report.html").resolve().as_uri())
        return page

    yield open_report
    page.context.close()
    assert faults == []
