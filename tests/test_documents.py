import unicodedata
from pathlib import Path

import nbformat
import pytest
from langchain_text_splitters import MarkdownHeaderTextSplitter

from course_runtime.files import write_whole
from course_utils import CourseError, read_markdown
from course_utils.paths import SHIPPED

PAGE = "# 반품\n\nWithin 30 days."


@pytest.mark.parametrize(
    "saved",
    [
        PAGE.encode("utf-8-sig"),
        PAGE.replace("\n", "\r\n").encode(),
        PAGE.replace("\n", "\r").encode(),
        PAGE.replace("\n", "\r\n").encode("utf-16"),
        unicodedata.normalize("NFD", PAGE).encode(),
        PAGE.replace(" ", "\u00a0").encode(),
        PAGE.replace(" ", "\t").encode(),
        (PAGE + "\n").replace("\n", "  \n").encode(),
    ],
)
def test_a_page_splits_the_same_however_it_was_saved(saved):
    write_whole(Path("docs/a.md"), saved)
    assert read_markdown("docs") == {"a.md": PAGE}
    (section,) = MarkdownHeaderTextSplitter([("#", "h1")]).split_text(read_markdown("docs")["a.md"])
    assert (section.metadata, section.page_content) == ({"h1": "반품"}, "Within 30 days.")


def test_subfolders_count_and_each_skipped_file_is_named(capsys):
    hidden = [".ipynb_checkpoints/b.md", "._b.md"]
    for name in ("b.MD", "a/c.markdown", "d.md/e.md", "f.txt", "a/terms.pdf", "plan.docx", *hidden):
        write_whole(Path(".mine", name), "Text")
    write_whole(Path(".mine/empty.md"), "\n")
    assert list(read_markdown(".mine")) == ["a/c.markdown", "b.MD", "d.md/e.md", "f.txt"]
    assert capsys.readouterr().out.startswith("Skipped: a/terms.pdf, empty.md, plan.docx. Only ")


def read(text):
    write_whole(Path("docs/a.md"), text)
    return read_markdown("docs")["a.md"]


@pytest.mark.parametrize(
    ("saved", "text"),
    [
        ("---\ntitle: Returns\n---\n## Limit\nText", "# Returns\n\n## Limit\nText"),
        ('---\ntitle: "No: 1"\nowner: 민수\n---\n\nText', "# No: 1\n\nowner: 민수\n\nText"),
        ("---\ntitle: Returns\n---\n# Returns\nText", "# Returns\nText"),
        ("---\ntitle: Shop\n---\n# Returns\n## Limit\nText", "# Shop\n\n## Returns\n### Limit\nText"),
        ("---\ntitle: not: YAML\n---\nText", "title: not: YAML\n\nText"),
        ("Returns\n=======\nText\n## Limit ##", "# Returns\nText\n## Limit"),
        ("14 days<!-- was 30 -->.", "14 days."),
        ("<!--\n# Old policy\n\n```\n30 days\n```\n-->\nText", "Text"),
        ("# Returns <!-- draft -->\n> a<!-- b\n> c -->", "# Returns\n> a"),
        (f"![Chart](data:image/png;base64,{'Ab+/' * 9000}==) Text", "![Chart](embedded-file) Text"),
        ('<img src="data:image/png;base64,' + ("Ab+/" * 19 + "\n") * 9 + 'A=">', '<img src="embedded-file">'),
        (f"[1]: data:image/png;base64,{'Ab+/' * 90}\nText", "[1]: embedded-file\nText"),
        ("```\nif a:\n\tb()\n```", "```\nif a:\n    b()\n```"),
    ],
    ids=lambda text: text[:20],
)
def test_the_text_is_what_a_reader_sees(saved, text):
    assert read(saved) == text


@pytest.mark.parametrize(
    "text",
    [
        "Write `<!-- note -->` or \\<!-- note -->.",
        "```html\n<!-- note -->\n# not a heading #\n```",
        "Text\n\n    <!-- note -->\n      deeper",
        "- a\n    - b\n\n<!-- never closed\nText",
    ],
)
def test_code_and_examples_stay(text):
    assert read(text) == text


@pytest.fixture
def split():
    """Lesson 21's own splitter, from its cells. It gives the text of each chunk."""
    cells = nbformat.read(SHIPPED / "notebooks/21_retrieval.ipynb", 4).cells
    names = {"files": {"warranty.md": "# Part\nText\n" * 9}}
    for cell in cells:
        if cell.cell_type == "code" and ("def sections(" in cell.source or "def split(" in cell.source):
            exec(cell.source, names)  # noqa: S102
    return lambda text: [chunk.page_content for chunk in names["split"]({"a.md": read(text)})]


@pytest.mark.parametrize("fence", ["```", ""])
def test_the_lessons_chunks_keep_the_indentation_of_code(split, fence):
    code = [f"{'    ' * (1 + number % 3)}step_{number}()  # a comment" for number in range(60)]
    chunks = split("\n".join(["# Code", "", fence, *code, fence]))
    lines = {line for chunk in chunks for line in chunk.removeprefix("Code: ").split("\n")}
    assert len(chunks) > 3 and lines - {fence} == set(code)


def test_each_of_the_lessons_chunks_of_a_table_has_its_header(split):
    header, rows = "| Part | Price |\n|---|---|\n", [f"| KX-{number} | ${number} |" for number in range(80)]
    before, *table, after = split("# Parts\nBefore.\n\n" + header + "\n".join(rows) + "\n\nAfter.")
    assert (before, after) == ("Parts: Before.", "Parts: After.")
    assert len(table) > 3 and all(chunk.startswith(f"Parts: {header}| KX-") for chunk in table)
    assert {line for chunk in table for line in chunk.split("\n")[2:]} == set(rows)


def test_the_lessons_chunks_lose_no_title_heading_or_link(split):
    page = "---\ntitle: Shop\n---\n## Closed on Sundays\n## Map\nSee [it][1].\n\n[1]: https://example.org"
    assert split(page) == [
        "Shop, Closed on Sundays: Closed on Sundays",
        "Shop, Map: See [it][1].\n\n[1]: https://example.org",
    ]


def test_each_fault_is_named():
    with pytest.raises(CourseError, match="docs is not a folder"):
        read_markdown("docs")
    Path("docs").mkdir()
    with pytest.raises(CourseError, match="holds no .md, .markdown or .txt file"):
        read_markdown("docs")
    write_whole(Path("docs/old.md"), PAGE.encode("cp949"))
    with pytest.raises(CourseError, match="old.md is not UTF-8.*Save it again"):
        read_markdown("docs")
