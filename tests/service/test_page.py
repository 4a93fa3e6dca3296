"""The chat in a real browser: at /, and on a shop's site. Failures are staged in the browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
expect.set_options(timeout=30_000)

CHAT = "**/v1/chat/completions"
HOSTILE = "Kettle <img src=x onerror=alert(1)>"
CARD = {"name": "Kettle", "price": "$24.00", "in_stock": True, "link": None, "image": None}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """On a phone. It must raise nothing, and ask nothing of another host."""
    page = browser.new_page(viewport={"width": 360, "height": 600}, is_mobile=True, has_touch=True)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def say(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_role("button", name="Send").click()


def stream(text, cards=(), finish_reason="stop"):
    choice = {"delta": {"content": text}, "finish_reason": finish_reason}
    chunk = {"choices": [choice], "cards": cards, "marks": ["ungrounded"]}
    return lambda route: route.fulfill(body=f"data: {json.dumps(chunk)}\n\n")


def refuse(status, **headers):
    return lambda route: route.fulfill(status=status, headers=headers)


def test_a_visitor_chats_on_the_shops_site_and_the_talk_follows_a_link(page, site):
    page.goto(site.origin)
    page.get_by_role("button", name="Ask us").click()
    say(page, "kettle")
    expect(page.locator(".card")).to_have_text("1Steel kettle$24.00")
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 80)
    expect(page.locator(".assistant")).to_be_visible()
    page.get_by_role("link", name="Steel kettle").click()
    expect(page.get_by_role("heading", name="kettle")).to_be_visible()
    page.get_by_role("button", name="Ask us").click()
    expect(page.locator(".user")).to_have_text("kettle")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Ask us")).to_be_focused()


def test_another_site_gets_no_chat_and_its_console_names_the_flag(browser, site):
    elsewhere = site.origin.replace("127.0.0.1", "localhost")
    with browser.new_page() as other:
        with other.expect_console_message(lambda m: f"--allow-origin {elsewhere}" in m.text):
            other.goto(elsewhere)
        assert other.locator("shoptalk-chat").count() == 0


def test_the_page_asks_for_the_key_and_keeps_the_message(page, site):
    page.goto(site.service)
    say(page, "kettle")
    expect(page.get_by_role("status")).to_contain_text("needs a key")
    for wrong in ("open", "芝麻"):
        page.get_by_label("The service's key").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("key is wrong")
    page.get_by_label("The service's key").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("Steel kettle")
    expect(page.locator(".user")).to_have_text("kettle")
    expect(page.get_by_role("status")).to_be_empty()


def test_cards_are_text_with_web_addresses_only_and_the_reply_stays_in_view(page, site):
    unsafe = {"name": HOSTILE, "link": "javascript:alert(1)", "image": "data:image/gif,"}
    cards = [CARD | {"number": number} for number in range(1, 13)]
    cards[0] |= unsafe | {"in_stock": False}
    cards[1] |= {"name": "Long" * 60, "in_stock": None, "price": None}
    page.route(CHAT, stream("<b>Here</b>\n3. “Kettle”, $24.00\n4. “Kettle” is red", cards))
    page.goto(site.service)
    for turn in (1, 2):
        say(page, "Kettles? <b>now</b>")
        expect(page.locator(".cards")).to_have_count(turn)
    expect(page.locator(".assistant").last).to_be_in_viewport(ratio=1)
    expect(page.locator(".assistant").last).to_have_text("<b>Here</b> 4. “Kettle” is red")
    expect(page.locator(".card").first).to_have_text(f"1{HOSTILE}$24.00Out of stock")
    expect(page.locator(".card").nth(1)).to_have_text("2" + "Long" * 60)
    assert page.locator(".log img, .log b, .log a").count() == 0
    assert "ungrounded" not in page.content()
    assert page.locator(".log").evaluate("log => log.scrollWidth") <= 360


def test_the_conversation_a_draft_and_an_unanswered_message_survive_a_reload(page, site):
    page.route(CHAT, stream("One kettle", [CARD | {"number": 1}]))
    page.goto(site.service)
    say(page, "Kettles?")
    expect(page.locator(".card")).to_have_count(1)
    page.route(CHAT, lambda route: route.abort())
    say(page, "Cheaper?")
    page.get_by_label("Your message").fill("And a mu")
    page.route(CHAT, stream("None", finish_reason="length"))
    with page.expect_request(CHAT) as sent:
        page.reload()
    expect(page.locator(".note")).to_contain_text("cut short")
    said = ["Kettles?", "One kettle", "Cheaper?"]
    assert [message["content"] for message in sent.value.post_data_json["messages"]] == said
    expect(page.locator(".user, .assistant")).to_have_text([*said, "None"])
    expect(page.locator(".card")).to_have_count(1)
    expect(page.get_by_label("Your message")).to_have_value("And a mu")
    page.get_by_role("button", name="New conversation").click()
    page.reload()
    expect(page.locator(".hint")).to_be_visible()


def test_each_failure_is_told_in_plain_words_and_loses_nothing(page, site):
    page.clock.install()
    page.route("**/health", refuse(503, **{"Retry-After": "5"}))
    page.goto(site.service)
    notice, retry = page.get_by_role("status"), page.get_by_role("button", name="Try again")
    expect(notice).to_contain_text("still loading")
    page.route(CHAT, lambda route: route.abort())
    say(page, "Kettles?")
    expect(notice).to_contain_text("can't be reached")
    for failure, words in [
        (refuse(502), "not available"),
        (stream("Half a rep", finish_reason=None), "can't be reached"),
        (lambda _: None, "not responding"),
    ]:
        page.route(CHAT, failure)
        with page.expect_request(CHAT):
            retry.click()
        if words == "not responding":
            page.clock.fast_forward(21_000)
        expect(notice).to_contain_text(words)
        expect(page.locator(".user, .assistant")).to_have_text(["Kettles?"])
    # These it waits out by itself.
    page.route(CHAT, refuse(503, **{"Retry-After": "100"}))
    retry.click()
    expect(notice).to_contain_text("still loading")
    page.route(CHAT, refuse(429, **{"Retry-After": "100"}))
    page.clock.fast_forward(100_000)
    expect(notice).to_contain_text("busy")
    page.route(CHAT, stream("One kettle"))
    page.clock.fast_forward(100_000)
    expect(page.locator(".user, .assistant")).to_have_text(["Kettles?", "One kettle"])
    expect(notice).to_be_empty()


def test_a_long_conversation_goes_on_and_a_long_message_comes_back(page, site):
    page.goto(site.origin)
    turns = [{"role": role, "content": "tea " * 150} for role in ("user", "assistant")] * 30
    page.evaluate("turns => sessionStorage.setItem('shoptalk.1.turns', turns)", json.dumps(turns))
    page.get_by_role("button", name="Ask us").click()
    say(page, "a" * 1001)
    expect(page.get_by_role("status")).to_contain_text("too long")
    expect(page.get_by_label("Your message")).to_have_value("a" * 1001)
    say(page, "kettle")
    expect(page.locator(".card")).to_be_in_viewport()
    expect(page.locator(".user")).to_have_count(31)


def echo(route):
    """A reply that shows the whole history that was sent."""
    said = (message["content"] for message in route.request.post_data_json["messages"])
    stream(f"({' '.join(said)})")(route)


def test_a_kept_message_is_answered_before_one_that_was_typed_after_it(page, site):
    page.route(CHAT, lambda route: route.abort())
    page.goto(site.service)
    for text in ("a", "b"):
        say(page, text)
        expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.route(CHAT, echo)
    say(page, "c")
    turns = ["a", "(a)", "b", "(a (a) b)", "c", "(a (a) b (a (a) b) c)"]
    expect(page.locator(".user, .assistant")).to_have_text(turns)
    page.reload()
    expect(page.locator(".user, .assistant")).to_have_text(turns)


def test_enter_in_the_key_field_leaves_the_draft_unsent(page, site):
    page.route(CHAT, refuse(401))
    page.goto(site.service)
    say(page, "a")
    expect(page.get_by_role("status")).to_contain_text("needs a key")
    page.get_by_label("Your message").fill("And a mu")
    page.route(CHAT, echo)
    page.get_by_label("The service's key").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator(".user, .assistant")).to_have_text(["a", "(a)"])
    expect(page.get_by_label("Your message")).to_have_value("And a mu")


def test_a_bare_price_does_not_read_as_the_number_in_stock(page, site):
    page.route(CHAT, stream("One", [CARD | {"number": 1, "price": "500"}]))
    page.goto(site.service)
    say(page, "Kettles?")
    expect(page.locator(".card")).to_be_visible()
    price, stock = (page.locator(part).bounding_box() for part in (".price", ".in-stock"))
    assert stock["y"] >= price["y"] + price["height"]


def test_the_widget_follows_dark_mode_in_the_shops_own_colour(page, site):
    page.goto(site.origin)
    page.add_style_tag(content=":root { --shoptalk-accent: rgb(1, 2, 3) }")
    page.get_by_role("button", name="Ask us").click()
    for scheme, paper in (("light", "rgb(255, 255, 255)"), ("dark", "rgb(18, 22, 29)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.get_by_role("dialog")).to_have_css("background-color", paper)
        expect(page.locator(".send")).to_have_css("background-color", "rgb(1, 2, 3)")


def test_tab_reaches_the_shops_page_only_while_the_widget_does_not_cover_it(page, site):
    def tab_reaches_the_link():
        focused = []
        for _ in range(8):
            page.keyboard.press("Tab")
            focused.append(page.evaluate("document.activeElement.tagName"))
        return "A" in focused

    page.goto(site.origin)
    page.get_by_role("button", name="Ask us").click()
    assert page.get_by_role("dialog").bounding_box() == {"x": 0, "y": 0, **page.viewport_size}
    assert not tab_reaches_the_link()
    page.get_by_label("Your message").focus()
    page.set_viewport_size({"width": 900, "height": 700})
    expect(page.locator("dialog[open]:not(:modal)")).to_be_visible()
    expect(page.get_by_label("Your message")).to_be_focused()
    assert tab_reaches_the_link()
    page.set_viewport_size({"width": 360, "height": 600})
    expect(page.locator("dialog:modal")).to_be_visible()
    page.get_by_role("button", name="Close").click()
    assert tab_reaches_the_link()
