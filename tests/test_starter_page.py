"""The starter's page in a real browser, used only by keyboard."""

import json
import shutil
import threading
from typing import Literal

import pytest
from agent_desk import Agent, needs_approval
from agent_desk.service.app import create_app
from agent_desk.settings import Settings
from agent_desk.testing import Obedient, calls
from langchain.tools import tool
from langgraph.config import get_stream_writer
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from starter_fixtures import desk_fixture, no_settings_fixture, world_fixture  # noqa: F401

from benchmarks.desk_world import PATIENCE, serving, wait_for

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")]
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
# The lowest WCAG contrast ratio of any visible text against the background behind it.
CONTRAST = """() => {
  const numbers = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const light = (rgb) => [0.2126, 0.7152, 0.0722].reduce((sum, w, i) => sum + w * linear(rgb[i] / 255), 0.05);
  const behind = (box) => {
    const colour = numbers(getComputedStyle(box).backgroundColor);
    return colour[3] === 0 ? behind(box.parentElement) : colour;
  };
  const shown = [...document.querySelectorAll("body *")].filter((box) => box.checkVisibility());
  const ratios = shown.map((box) => light(numbers(getComputedStyle(box).color)) / light(behind(box)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE * 1000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, desk):
    """Signed in as Ana. The page must raise no error, and must ask no other address for anything."""
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(desk.url) or problems.append(request.url))
        page.goto(desk.url)
        enter(page, "#token", "ana-key")
        yield page
    assert problems == []


def idle(page):
    expect(page.locator("#title")).not_to_be_empty()  # after a reload, the script has not yet started
    expect(page.locator("body")).not_to_have_class("busy")


def enter(page, field, text):
    expect(page.locator(field)).to_be_focused()
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def say(page, text):
    idle(page)
    enter(page, "#text", text)


def tab_to(page, selector):
    idle(page)
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"The keyboard cannot reach {selector}.")


def press(page, selector, times=1):
    tab_to(page, selector)
    for _ in range(times):
        page.keyboard.press("Enter")


def test_approve_edit_and_reject(page, world):
    say(page, "refund ana-1")
    expect(page.locator("#approval")).to_be_focused()
    expect(page.locator(".call")).to_contain_text("refund_order")
    page.keyboard.press("Enter")  # a stray Enter approves nothing
    page.reload()
    expect(page.locator(".description")).to_have_text("Refund $39.00 for the kettle (order ana-1).")
    expect(page.get_by_label("order_id")).to_have_value("ana-1")
    assert not world.paid
    press(page, "#approve", times=2)
    expect(page.locator(".answer").first).to_contain_text("Refunded $39.00 for order ana-1")

    say(page, "refund ana-2")
    tab_to(page, "[name=order_id]")
    enter(page, "[name=order_id]", "anna-3")  # Tab has selected the old value
    expect(page.get_by_role("status")).to_have_text("There is no such order.")
    expect(page.get_by_role("status")).to_have_css("color", "rgb(179, 38, 30)")  # red, unlike progress
    expect(page.get_by_label("order_id")).to_have_value("anna-3")
    expect(page.locator(".description")).to_have_count(0)
    tab_to(page, "[name=order_id]")
    enter(page, "[name=order_id]", "ana-3")
    expect(page.locator(".result").last).to_contain_text("for order ana-3")

    say(page, "refund ana-4")
    press(page, "#reject")
    expect(page.locator(".refusal")).to_have_count(1)

    say(page, "refund ana-5")
    tab_to(page, "#text")
    say(page, "Yes")
    expect(page.locator(".refusal")).to_have_count(2)
    expect(page.locator("#approval")).to_be_hidden()
    assert list(world.paid.values()) == ["ana-1", "ana-3"]


def test_tokens_stream_text_stays_text_and_a_reload_keeps_the_turn(page, world):
    world.holds.add(("model", "bold"))
    say(page, MARKUP)
    expect(page.locator("#draft")).to_have_text("Echo:")
    page.reload()
    expect(page.locator(".user")).to_have_text(MARKUP)
    world.holds.clear()
    expect(page.locator("#log .entry")).to_have_text([MARKUP, f"Echo: {MARKUP}"])
    expect(page.locator("option")).to_have_text(MARKUP)
    assert page.locator("img, b").count() == 0


def test_errors_are_shown_and_typed_text_is_kept(page, world):
    say(page, "x" * 2001)
    expect(page.get_by_role("status")).to_contain_text("at most 2000 characters")
    expect(page.locator("#text")).to_have_value("x" * 2001)
    page.keyboard.press("ControlOrMeta+A")

    world.holds.add(("model fails", "Hello"))
    say(page, "Hello")
    expect(page.get_by_role("status")).to_contain_text("Something went wrong")
    world.holds.clear()
    enter(page, "#retry", "")
    expect(page.locator("#log .entry")).to_have_text(["Hello", "Echo: Hello"])


def test_conversations_and_users_are_apart(page):
    say(page, "First")
    press(page, "#new")
    say(page, "Second")
    expect(page.locator("#log .entry")).to_have_text(["Second", "Echo: Second"])
    tab_to(page, "#conversations")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#log .entry")).to_have_text(["First", "Echo: First"])
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "#delete")
    expect(page.locator("option")).to_have_text(["New conversation", "Second"])

    press(page, "#sign-out")
    enter(page, "#token", "wrong")
    expect(page.get_by_role("status")).to_contain_text("This token is not valid")
    enter(page, "#token", "bo-key")
    expect(page.locator("#text")).to_be_focused()
    expect(page.locator("option")).to_have_text(["New conversation"])
    expect(page.locator("#log .entry")).to_have_count(0)


def test_a_closed_tab_does_not_stop_the_refund(page, world, desk):
    world.holds.add(("before payment", "ana-1"))
    say(page, "refund ana-1")
    press(page, "#approve")
    wait_for(lambda: world.reached)
    later = page.context.new_page()
    page.close()
    world.holds.clear()
    wait_for(lambda: not desk.state.desk.running)
    later.goto(desk.url)
    enter(later, "#token", "ana-key")
    tab_to(later, "#conversations")
    later.keyboard.press("ArrowDown")
    expect(later.locator("#log .answer")).to_contain_text("Refunded $39.00")
    assert world.refunds("ana-1") == 1


def test_an_expired_sign_in_leaves_nothing_for_the_next_user(page, desk):
    say(page, "refund ana-1")
    tab_to(page, "#text")
    page.evaluate("sessionStorage.token = 'expired'")
    enter(page, "#text", "My private words")
    enter(page, "#token", "bo-key")
    expect(page.locator("#text")).to_be_focused()
    expect(page.locator("#text")).to_have_value("")
    assert "ana-1" not in page.content()


def test_each_call_is_decided_alone_and_holds_its_own_result(page, world):
    say(page, "refund ana-1 ana-2")
    press(page, "#approve")  # with no decision chosen, this sends nothing
    for place, choice in enumerate(["Reject", "Approve"]):
        page.get_by_label("Your decision").nth(place).select_option(choice)
    press(page, "#approve")
    expect(page.locator(".call:has(.result)")).to_contain_text('"order_id":"ana-2"')
    expect(page.locator(".call:has(.refusal)")).to_contain_text('"order_id":"ana-1"')
    assert list(world.paid.values()) == ["ana-2"]


@pytest.mark.parametrize(("button", "outcome"), [("#again", ".result"), ("#give-up", ".unknown")])
def test_an_unknown_write_stays_in_view_as_edited(page, world, button, outcome):
    world.holds.add(("reply lost", "ana-2"))
    say(page, "refund ana-1")
    tab_to(page, "[name=order_id]")
    enter(page, "[name=order_id]", "ana-2")
    expect(page.locator("#unknown")).to_be_focused()
    world.holds.clear()
    page.reload()  # neither this nor a message sends it again
    tab_to(page, "#text")
    enter(page, "#text", "cancel")
    expect(page.get_by_role("status")).to_contain_text("no result yet")
    expect(page.locator("#unknown")).to_contain_text("ana-2")
    press(page, button)
    expect(page.locator(f".call:has({outcome})")).to_contain_text('"order_id":"ana-2"')
    expect(page.locator("#unknown")).to_be_hidden()


def test_stop_marks_half_an_answer_as_cut(page, world):
    world.holds.add(("model", "slow"))
    say(page, "slow")
    expect(page.locator("#draft")).to_have_text("Echo:")
    page.locator("#stop").click()
    expect(page.get_by_role("status")).to_have_text("Stopped.")
    expect(page.locator("#draft.cut")).to_have_text("Echo:")
    world.holds.clear()
    enter(page, "#retry", "")
    expect(page.locator(".entry:visible")).to_have_text(["slow", "Echo: slow"])


def test_markdown_is_rendered_with_no_picture_and_no_script(page, desk):
    say(page, f"**bold** [a](javascript:alert(1)) ![b]({desk.url}/p.png)\n\n| x |\n|-|\n| `<y>` |")
    expect(page.locator(".answer strong")).to_have_text("bold")
    expect(page.locator(".answer td code")).to_have_text("<y>")
    expect(page.locator(".answer a")).to_have_text(["b"])
    assert page.locator("img").count() == 0


class Window(BaseModel):
    day: Literal["Monday", "Friday"]
    hours: int = Field(le=8)
    urgent: bool
    note: str | None = None


def test_a_question_is_a_form_and_progress_and_artifacts_are_shown(browser, tmp_path):
    go = threading.Event()

    @tool(response_format="content_and_artifact")
    def plan() -> tuple:
        """Plan the work."""
        window = interrupt("When?", response_schema=Window)
        get_stream_writer()("Planning")
        go.wait(PATIENCE)
        return "Planned.", window.model_dump()

    app = create_app(Agent("Planner", "", [plan]), Settings(demo=True), Obedient())
    with serving(app) as url, browser.new_context() as context:
        (page := context.new_page()).goto(url)
        enter(page, "#token", "mina-token")
        say(page, calls("plan").strip())
        page.get_by_label("day").select_option("Friday")
        page.get_by_label("urgent").select_option("No")
        expect(page.locator("#leave-hint")).to_be_hidden()
        for hours, status in [("9", "a whole number, 8 or less"), ("2", "Planning")]:
            page.get_by_label("hours").fill(hours)
            press(page, "#answer")
            expect(page.get_by_role("status")).to_contain_text(status)
        go.set()
        page.get_by_text("Data").click()
        shown = json.loads(page.locator(".result pre").inner_text())
        assert shown == {"day": "Friday", "hours": 2, "urgent": False, "note": None}
        expect(page).to_have_title("Planner")


def test_a_question_in_a_write_says_what_giving_up_does(browser):
    @needs_approval
    @tool
    def restart() -> str:
        """Restart the server."""
        return interrupt("When?")

    app = create_app(Agent("Servers", "", [restart]), Settings(demo=True), Obedient())
    with serving(app) as url, browser.new_context() as context:
        (page := context.new_page()).goto(url)
        enter(page, "#token", "mina-token")
        say(page, calls("restart").strip())
        press(page, "#approve")
        expect(page.locator("#question").get_by_text("as unknown")).to_be_visible()
        press(page, "#leave")
        expect(page.locator("#log .unknown")).to_be_visible()


@pytest.mark.parametrize(("theme", "width"), [("dark", 320), ("light", 1000)])
def test_it_fits_and_can_be_read(page, theme, width, tmp_path):
    page.set_viewport_size({"width": width, "height": 640})
    page.emulate_media(color_scheme=theme)
    say(page, "long" * 30)
    say(page, "refund ana-1")
    press(page, "#approve")
    say(page, "refund ana-2")
    expect(page.locator("#approval")).to_be_focused()
    page.screenshot(path=tmp_path / f"{theme}.png")
    for selector in ("#approve", "#reject", "#text", "#sign-out"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    for selector in ("html", "main"):
        assert page.locator(selector).evaluate("box => box.scrollWidth <= box.clientWidth")
    assert page.evaluate(CONTRAST) >= 4.5
    red = page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")
    assert (red < 64) == (theme == "dark")
