import unicodedata
from pathlib import Path

import pytest
from langchain_text_splitters import MarkdownHeaderTextSplitter

from course_runtime.files import write_whole
from course_utils import CourseError, read_markdown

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
    ],
)
def test_a_page_splits_the_same_however_it_was_saved(saved):
    write_whole(Path("docs/a.md"), saved)
    assert read_markdown("docs") == {"a.md": PAGE}
    (section,) = MarkdownHeaderTextSplitter([("#", "h1")]).split_text(read_markdown("docs")["a.md"])
    assert (section.metadata, section.page_content) == ({"h1": "반품"}, "Within 30 days.")


def test_subfolders_count_and_hidden_empty_and_other_files_do_not():
    for name in ("b.MD", "a/c.markdown", "d.md/e.md", ".ipynb_checkpoints/b.md", "._b.md", "photo.png"):
        write_whole(Path(".mine", name), "Text")
    write_whole(Path(".mine/empty.md"), "\n")
    assert list(read_markdown(".mine")) == ["a/c.markdown", "b.MD", "d.md/e.md"]


def test_each_fault_is_named():
    with pytest.raises(CourseError, match="docs is not a folder"):
        read_markdown("docs")
    Path("docs").mkdir()
    with pytest.raises(CourseError, match="holds no .md file"):
        read_markdown("docs")
    write_whole(Path("docs/old.md"), PAGE.encode("cp949"))
    with pytest.raises(CourseError, match="old.md is not UTF-8.*Save it again"):
        read_markdown("docs")
