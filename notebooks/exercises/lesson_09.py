"""Lesson 09: web search."""

from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.tools import BaseTool, ToolException, tool

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import call


def fit_results(pages: list[dict[str, str]], budget: int) -> str:
    lines: list[str] = []
    for page in pages:
        line = f"{page['content']} ({page['url']})"
        if len("\n".join([*lines, line])) > budget:
            break
        lines.append(line)
    return "\n".join(lines)


@exercise(
    "09_fit_results",
    fit_results,
    idea="Decide about each line before you add it. The limit is on the joined text, not on the sum of the "
    "lines.",
    hint="Collect lines in a list. Before adding one, measure the joined text with it. "
    "If it is too long, `break`.",
)
def _fit_results(answer: Any, rng: Random) -> None:
    texts = [f"Fact {rng.randint(10, 99)}.", f"A much longer fact, number {rng.randint(10, 99)}.", "Yes."]
    pages = [{"url": f"{rng.randint(10, 99)}.org", "content": text} for text in texts]
    lines = [f"{page['content']} ({page['url']})" for page in pages]
    one, two, three = (len("\n".join(lines[:count])) for count in (1, 2, 3))
    for budget, count, why in [
        (500, 3, tr("Each line is `content (url)`, and newlines join them.")),
        (one, 1, tr("Text of exactly the budget's length fits.")),
        (two, 2, tr("Text of exactly the budget's length fits.")),
        (two - 1, 1, tr("Count the newlines, and stop at the first line that does not fit.")),
        (three - 1, 2, tr("Count every line and every newline so far.")),
        (one - 1, 0, tr("When the first line does not fit, return an empty string.")),
    ]:
        with trying(given := f"fit_results({pages}, {budget})"):
            expect(given, "\n".join(lines[:count]), answer([dict(page) for page in pages], budget), why)
    with trying(given := "fit_results([], 50)"):
        expect(given, "", answer([], 50))


def make_site_search(search: Any, site: str) -> BaseTool:
    @tool
    def site_search(query: str) -> str:
        """Search one trusted website."""
        reply = search.invoke({"query": query, "include_domains": [site]})
        if isinstance(reply, str):
            return "No pages match."
        if "error" in reply:
            raise ToolException("The search failed.")
        return "\n\n".join(f"{page['content']}\nSource: {page['url']}" for page in reply["results"])

    site_search.handle_tool_error = True
    return site_search


class _Search:
    def __init__(self, reply: Any) -> None:
        self.reply = reply
        self.asked: list[Any] = []

    def invoke(self, arguments: Any) -> Any:
        self.asked.append(arguments)
        return self.reply


@exercise(
    "09_site_search",
    make_site_search,
    idea="It has the same three outcomes as the lesson's `search` function. What must the model be unable "
    "to change?",
    hint="Define the tool inside the function, raise ToolException with a sentence of "
    "your own, and set handle_tool_error before you return the tool.",
)
def _site_search(answer: Any, rng: Random) -> None:
    site, query, key = (f"{word}{rng.randint(100, 999)}" for word in ("site", "error ", "secret"))

    def run(reply: Any, status: str) -> str:
        search = _Search(reply)
        given = tr(
            "site_search({query!r}) on {site!r}, when the search returns {reply!r}",
            query=query,
            site=site,
            reply=reply,
        )
        with trying(given):
            made = answer(search, site)
            require(isinstance(made, BaseTool), tr("Return a tool: decorate the inner function with @tool."))
            expect(
                tr("the tool's name and arguments"), ("site_search", ["query"]), (made.name, list(made.args))
            )
            try:
                message = made.invoke(call("site_search", query=query))
            except ToolException:
                require(
                    False, tr("The ToolException was not handled. Set handle_tool_error = True on the tool.")
                )
        expect(
            given,
            [{"query": query, "include_domains": [site]}],
            search.asked,
            tr("Search once, within the site."),
        )
        expect(given, status, message.status, tr("This outcome needs the status {status!r}.", status=status))
        return message.text

    pages = [
        {"title": "A page", "url": f"https://{site}/{n}", "content": f"Fix {n} for {query}."}
        for n in range(6)
    ]
    found = run({"results": pages}, "success")
    for page in pages:
        for part in ("content", "url"):
            require(
                page[part] in found,
                tr("The result lacks a page's {part}: {page}", part=part, page=page[part]),
            )
    for nothing in (f"No search results found for {query!r}.", "Nothing matched."):
        expect(
            tr("a search that returns {nothing!r}", nothing=nothing),
            "No pages match.",
            run(nothing, "success"),
        )
    failed = run({"error": ValueError(f"Account under review: key={key}")}, "error")
    require(
        key not in failed and "under review" not in failed,
        tr("The message {failed!r} quotes the original error, which contains a key.", failed=failed),
    )


def make_reader(search: Callable[[str], list[dict[str, str]]]) -> list[BaseTool]:
    found: dict[str, str] = {}

    @tool
    def find_pages(query: str) -> str:
        """Search the web, and list the pages. Read one with read_page."""
        pages = search(query)
        found.update({page["url"]: page["content"] for page in pages})
        return "\n".join(f"{page['title']}: {page['url']}" for page in pages) or "No pages match."

    @tool
    def read_page(url: str, part: int) -> str:
        """Read one part of a page that find_pages listed. The first part is 1."""
        if url not in found:
            raise ToolException("No search returned that URL. Use find_pages first.")
        start, end = (part - 1) * 500, part * 500
        if not 0 <= start < len(found[url]):
            raise ToolException("The page has no such part.")
        more = f"\nTo read on, use part={part + 1}." if end < len(found[url]) else ""
        return f"{found[url][start:end]}\nSource: {url}{more}"

    read_page.handle_tool_error = True
    return [find_pages, read_page]


@exercise(
    "09_make_reader",
    make_reader,
    idea="The two tools share something: what the searches have returned so far. Where can it be kept, so "
    "that both tools see it, a second search does not erase it, and another reader does not see it?",
    hint="Keep a dictionary from URL to content in make_reader, and update it in find_pages. In read_page, "
    "slice from (part - 1) * 500, raise ToolException for a bad URL or part, and set handle_tool_error.",
)
def _make_reader(answer: Any, rng: Random) -> None:
    def page(length: int) -> dict[str, str]:
        content = "".join(rng.choices("bcdfghjklm", k=length))
        return {"title": f"Page {length}", "url": f"https://example.org/{length}", "content": content}

    short, exact, long = page(rng.randint(100, 400)), page(1000), page(rng.randint(1100, 1400))
    index = {"tea": [long, exact], "rice": [short], "zxqv": []}

    def reader() -> dict[str, BaseTool]:
        with trying("make_reader(search)"):
            made = answer(lambda query: [dict(each) for each in index[query]])
            listed = isinstance(made, list | tuple) and all(isinstance(each, BaseTool) for each in made)
            require(listed, tr("Return a list of the two tools."))
        shapes = {each.name: sorted(each.args) for each in made}
        expect(tr("the tools' arguments"), {"find_pages": ["query"], "read_page": ["part", "url"]}, shapes)
        return {each.name: each for each in made}

    def use(name: str, status: str, why: str, **args: Any) -> str:
        with trying(given := tr("{name} with {args}", name=name, args=args)):
            try:
                message = tools[name].invoke(call(name, **args))
            except ToolException:
                require(
                    False, tr("The ToolException was not handled. Set handle_tool_error = True on the tool.")
                )
        expect(given, status, message.status, why)
        return str(message.text)

    tools = reader()
    use("read_page", "error", tr("No search of this reader has returned that URL."), url=long["url"], part=1)
    for query, pages in index.items():
        text = use("find_pages", "success", tr("A search that worked is a success."), query=query)
        require(text.strip() not in ("", "[]"), tr("With no pages, say so in a sentence."))
        for each in pages:
            require(
                each["title"] in text and each["url"] in text, tr("List the title and URL of every page.")
            )
            require(each["content"][:12] not in text, tr("find_pages must leave the content out."))
    for each, parts in [(long, 3), (exact, 2), (short, 1)]:
        url, content = each["url"], each["content"]
        for part in range(1, parts + 1):
            why = tr("An earlier search returned this URL, and its page has {parts} part(s).", parts=parts)
            text = use("read_page", "success", why, url=url, part=part)
            start, end = (part - 1) * 500, part * 500
            about = tr("part {part} of a page with {length} characters", part=part, length=len(content))
            wider = {content[max(start - 1, 0) : end], content[start : end + 1]} - {content[start:end]}
            right = content[start:end] in text and not any(more in text for more in wider)
            require(
                right,
                tr(
                    "For a page with {length} characters, part {part} must be "
                    "exactly content[{start}:{end}].",
                    length=len(content),
                    part=part,
                    start=start,
                    end=end,
                ),
            )
            require(url in text, tr("Give the URL with each part, so that the answer can cite it."))
            why = tr(
                "Does the result contain part={part}? Name the next part only if there is one.", part=part + 1
            )
            expect(about, part < parts, f"part={part + 1}" in text, why)
        for part in (0, parts + 1):
            use("read_page", "error", tr("This part does not exist."), url=url, part=part)
    use("read_page", "error", tr("No search has returned that URL."), url="https://example.org/other", part=1)
    tools = reader()
    use("read_page", "error", tr("Only another reader's search returned that URL."), url=long["url"], part=1)
