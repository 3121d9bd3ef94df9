"""Search over a folder of Markdown and text files."""

from .search import Documents

__all__ = ["Documents"]
