"""The website, the export and the slides, in a real browser."""

import os
import shutil
import threading
from base64 import b64encode
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_cli import main, notebooks
from course_runtime.files import write_whole
from course_utils.paths import MANIFEST, SHIPPED

pytestmark = pytest.mark.slow
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LESSONS = [path.stem for path in notebooks.of_the_course(SHIPPED)]
PHONE, DESK = {"width": 390, "height": 844}, {"width": 1280, "height": 800}

# Whatever is wider than its box, or reaches past the screen, must be in a box that scrolls.
CUT_OFF = """() => {
    document.querySelectorAll("details").forEach((each) => (each.open = true));
    const scrolls = (box) => box && box !== document.body &&
        (/auto|scroll/.test(getComputedStyle(box).overflowX) || scrolls(box.parentElement));
    const wide = (box) =>
        box.scrollWidth > box.clientWidth + 1 || box.getBoundingClientRect().right > innerWidth + 1;
    const boxes = [...document.querySelectorAll("main :is(pre, table, img, p)")];
    const cut = boxes.filter((box) => wide(box) && !scrolls(box)).map((box) => box.outerHTML.slice(0, 120));
    return document.documentElement.scrollWidth > innerWidth ? ["the page", ...cut] : cut;
}"""
# Text whose contrast with what lies behind it is under 3 to 1, by the formula of WCAG.
FAINT = """() => {
    const parts = (colour) => [...colour.match(/[\\d.]+/g).map(Number), 1].slice(0, 4);
    const over = (top, under) => under.map((each, n) => top[n] * top[3] + each * (1 - top[3]));
    const page = Array(3).fill(matchMedia("(prefers-color-scheme: dark)").matches ? 18 : 255);
    const known = new Map([[null, page]]);
    const behind = (box) => known.get(box) ?? known.set(
        box, over(parts(getComputedStyle(box).backgroundColor), behind(box.parentElement))).get(box);
    const light = (rgb) =>
        [0.2126, 0.7152, 0.0722].reduce((sum, share, n) => sum + share * (rgb[n] / 255) ** 2.2, 0.05);
    const hasText = (box) => [...box.childNodes].some((each) => each.nodeType == 3 && each.data.trim());
    return [...document.querySelectorAll("main *, section *")].filter(hasText).filter((box) => {
        const ratio = light(over(parts(getComputedStyle(box).color), behind(box))) / light(behind(box));
        return Math.max(ratio, 1 / ratio) < 3;
    }).slice(0, 3).map((box) => box.outerHTML.slice(0, 200));
}"""
FACTS = """() => ({
    links: [...document.querySelectorAll("a[href]:not(.slide-number a)")].map((a) => a.href),
    anchors: [...document.querySelectorAll("[id], a[name]")].map((each) => each.id || each.name),
    bad_images: [...document.images].filter((i) => !i.naturalWidth || i.alt.length < 20).map((i) => i.alt),
})"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def browsing(folder):
    """A page, and the folder's address below a path. A request that goes elsewhere or fails is an error."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    base, errors = f"http://127.0.0.1:{server.server_port}/{folder.name}/", []
    with server, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
        page = browser.new_page(viewport=DESK)
        page.set_default_timeout(120_000)
        page.on("request", lambda request: request.url.startswith(base) or errors.append(request.url))
        page.on("response", lambda response: response.status < 400 or errors.append(response.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        try:
            yield page, base
        finally:
            browser.close()
            server.shutdown()
    assert errors == []


def crawl(page, base, first, skip=()):
    """Follow every link from one page, look at each page in both widths, and return the pages' names."""
    anchors, wanted, waiting = {}, set(), [base + first]
    while waiting:
        if (url := waiting.pop()) in anchors or url.removeprefix(base) in skip:
            continue
        assert url.endswith(".html") and page.goto(url).ok, url
        facts = page.evaluate(FACTS)
        anchors[url] = {"", *facts["anchors"]}
        assert facts["bad_images"] == [], url
        for size in (PHONE, DESK):
            page.set_viewport_size(size)
            assert page.evaluate(CUT_OFF) == [], (url, size)
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            assert page.evaluate(FAINT) == [], (url, theme)
        links = [urldefrag(link) for link in facts["links"] if not link.startswith("https://")]
        assert [link for link, _ in links if not link.startswith(base)] == [], url
        wanted |= set(links)
        waiting += [link for link, _ in links]
    for url, name in wanted:  # a browser looks for the name as it is written, and then decoded
        assert url not in anchors or {name, unquote(name)} & anchors[url], (url, name)
    return {url.removeprefix(base) for url in anchors}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("built"))
        assert main(["site", "site"]) == 0
    return folder / "site"


def test_every_page_and_link_of_the_site_works_in_both_widths_and_themes(site):
    with browsing(site) as (page, base):
        pages = crawl(page, base, "index.html")
    names = [*LESSONS, "slides", "docs/install", "docs/glossary", "notebooks/scripts/assistant.py"]
    assert {f"{folder}{name}.html" for folder in ("", "ko/") for name in names} <= pages


def test_a_reader_opens_a_solution_switches_language_and_searches(site):
    with browsing(site) as (page, base):
        page.set_viewport_size(PHONE)
        page.goto(base + "03_manual_tool_loop.html")
        solution = page.locator("details", has=page.get_by_text("Solution", exact=True)).first
        assert not solution.locator("pre").is_visible()
        solution.locator("summary").click()
        assert "def " in solution.locator("pre").inner_text()
        assert "ToolMessage" in page.locator("main").inner_text() and page.locator(".output").count()

        page.get_by_role("link", name="한국어").click()
        page.wait_for_url("**/ko/03_manual_tool_loop.html")
        assert "도구 루프" in page.locator("main h1").inner_text()
        for folder, word in (("", "checkpointer"), ("ko/", "체크포인터")):
            page.goto(f"{base}{folder}search.html?q={word}")
            page.locator("#search-results a[href^='13_memory_and_chat.html']").first.wait_for()


def test_every_page_and_link_of_an_export_works_in_both_widths(tmp_path):
    exported = ["18_evaluating_tool_use", "19_capstone"]
    assert main(["export", *exported]) == 0
    with browsing(tmp_path / "solved/html") as (page, base):
        others = [f"{name}.html" for name in LESSONS if name not in exported]
        pages = crawl(page, base, "index.html", skip=others)
        assert {"19_capstone.html", "notebooks/scripts/assistant.py.html", "docs/evaluation.html"} <= pages
        page.set_viewport_size(PHONE)
        page.goto(base + "18_evaluating_tool_use.html")
        wrapping = "boxes => boxes.map((box) => getComputedStyle(box).whiteSpace)"
        assert set(page.locator(".output > pre").evaluate_all(wrapping)) == {"pre"}  # printed tables


def test_an_export_in_korean():
    assert main(["export", "00", "--lang", "ko"]) == 0
    assert "환경 설정" in Path("solved/html/ko/index.html").read_text(encoding="utf-8")
    page = Path("solved/html/ko/00_setup.html").read_text(encoding="utf-8")
    assert 'lang="ko"' in page and "정답" in page and "Your answer passed" not in page


@pytest.mark.parametrize(("language", "recap"), [("en", "Recap"), ("ko", "정리")])
def test_the_slides_cover_the_day_and_fit_a_projector(tmp_path, language, recap):
    assert main(["slides", "--lang", language, "--to", "deck/slides.html"]) == 0
    with browsing(tmp_path / "deck") as (page, base):
        page.goto(base + "slides.html")
        assert page.locator("section h2", has_text=recap).count() == 9
        assert page.locator("section img").count() >= 5
        assert "17:30" in page.locator("section.present").inner_text()
        for number in range(page.locator("section").count()):
            assert page.evaluate("Reveal.getIndices().h") == number
            box = page.locator("section.present").bounding_box()
            assert box["y"] >= 0 and box["y"] + box["height"] <= DESK["height"], number
            page.keyboard.press(("ArrowRight", "ArrowDown")[number % 2])


@pytest.mark.parametrize("language", ["en", "ko"])
def test_each_lesson_has_a_whole_talk_that_can_be_read_from_the_back_of_a_room(tmp_path, language):
    assert main(["slides", *LESSONS, "--lang", language, "--to", "deck/slides.html"]) == 0
    facts = """slides => slides.map((each) => [
        each.querySelector("h1, h2").textContent, parseInt(each.style.fontSize),
        each.querySelector(".notes")?.textContent.trim(), each.querySelector(".cell > div")?.innerHTML,
    ])"""
    with browsing(tmp_path / "deck") as (page, base):
        page.goto(base + "slides.html")
        slides = page.locator("section").evaluate_all(facts)[1:]
        size = "each => parseFloat(getComputedStyle(each).fontSize)"
        shares = f"all => all.map(each => ({size})(each) / ({size})(each.previousElementSibling))"
        assert min(page.locator(".cell b + code").evaluate_all(shares)) > 0.8, (
            "words smaller than their label"
        )
        with page.expect_popup() as speaker:
            page.keyboard.press("ArrowDown")
            page.keyboard.press("s")
        speaker.value.get_by_text(slides[0][2]).first.wait_for()
    starts = [n for n, slide in enumerate(slides) if slide[0][:2].isdigit()]
    assert len(starts) == len(LESSONS)
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        title, *_, key, mistake, question, recap = talk = slides[start:end]
        assert len({slide[0] for slide in talk}) == 6, title[0]
        assert key[3] and mistake[3] and all(slide[2] for slide in (title, key, mistake, question)), title[0]
        assert min(slide[1] for slide in talk) >= 16, title[0]


def test_edited_slides_and_other_folders_are_not_replaced(capsys):
    write_whole(Path("mine/slides.html"), "my edit")
    assert main(["slides", "00", "--to", "mine/slides.html"]) == main(["site", "mine"]) == 1
    assert os.listdir("mine") == ["slides.html"] and Path("mine/slides.html").read_bytes() == b"my edit"
    said = capsys.readouterr().err
    assert "may hold your edits" in said and "holds other files" in said


def test_a_models_words_stay_text_and_a_removed_lesson_leaves_the_site():
    write_whole(Path(MANIFEST), "{}")
    said = new_output("stream", text="```\n<script>alert(1)</script>")
    cells = [new_markdown_cell("# 90 · Mine"), new_code_cell("ask()", outputs=[said])]
    notebooks.write(Path("notebooks/90_mine.ipynb"), new_notebook(cells=cells))
    assert main(["site", "site"]) == 0
    page = Path("site/90_mine.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page and "<script>alert" not in page
    write_whole(Path("site/CNAME"), "mine.example")
    Path("notebooks/90_mine.ipynb").rename("notebooks/91_mine.ipynb")
    assert main(["site", "site"]) == 0
    assert [path.name for path in Path("site").rglob("9*_mine.html")] == ["91_mine.html"] * 2
    assert Path("site/CNAME").exists()


def test_pasted_pictures_and_mathematics_are_drawn_and_prices_are_not_mathematics(tmp_path):
    write_whole(Path(MANIFEST), "{}")
    pasted = {"my plot.png": {"image/png": b64encode((SHIPPED / "docs/lesson.png").read_bytes()).decode()}}
    text = (
        "# Mine\n\n![a](attachment:my%20plot.png) $x^2$ costs $4 or $5.\n\n$$\\frac{1}{2}$$\n\n$\\left( <b>$"
    )
    cells = [new_markdown_cell(text, attachments=pasted)]
    notebooks.write(Path("notebooks/90_mine.ipynb"), new_notebook(cells=cells))
    assert main(["site", "site"]) == 0
    with browsing(tmp_path / "site") as (page, base):
        page.goto(base + "90_mine.html")
        assert page.evaluate("document.images[0].naturalWidth") > 100
        assert page.locator("math msup").count() == page.locator("math[display=block] mfrac").count() == 1
        assert "costs $4 or $5." in page.locator("main").inner_text()
        assert page.locator("main code").inner_text() == "\\left( <b>"
