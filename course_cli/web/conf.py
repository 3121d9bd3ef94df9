"""Sphinx's settings for `course site`."""

import re
from typing import Any

from sphinx.search.en import SearchEnglish

project = "Tool calling"
extensions = ["myst_parser", "sphinx.ext.githubpages"]
myst_all_links_external = True  # `course site` has already made each link an address
myst_enable_extensions = ["tasklist"]
smartquotes = False
suppress_warnings = ["misc.highlighting_failure", "myst.header"]

html_theme = "furo"
html_static_path = ["course.css"]
html_css_files = ["course.css"]
html_copy_source = False
html_show_copyright = False
html_use_index = False


class SearchKorean(SearchEnglish):
    """Korean joins particles to a noun, so 도구를 is also indexed as 도구, and ToolNode는 as ToolNode."""

    lang = "ko"

    def split(self, input: str) -> list[str]:
        words = super().split(input)
        stems = [part for word in words for part in re.findall("[가-힣]+|[^가-힣]+", word) if part != word]
        korean = re.findall("[가-힣]+", input)
        return words + stems + [word[:end] for word in korean for end in range(2, len(word))]


def setup(app: Any) -> None:
    app.add_search_language(SearchKorean)
