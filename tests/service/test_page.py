import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.conftest import PRODUCTS


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_shows_a_reply_and_its_products_as_text_with_no_other_host(shop):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(str(shop.base_url))
        page.get_by_label("Your message").fill("Kettles? <b>now</b>")
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".products")).to_contain_text(PRODUCTS[0]["title"], timeout=60_000)
        expect(page.locator(".assistant")).to_contain_text("It costs $24.00.")
        assert page.locator("#log img, #log b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert all(url.startswith(str(shop.base_url)) for url in fetched)
        page.get_by_role("button", name="New conversation").click()
        expect(page.locator(".assistant")).to_have_count(0)
