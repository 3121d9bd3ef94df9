"""`get_embeddings()`: a real multilingual embedding model, replayed or run on this machine."""

import unicodedata

from langchain_core.embeddings import Embeddings

from course_runtime.replies import vectors

from . import session, settings
from .errors import CourseError, explained, shorten
from .language import tr


class CourseEmbeddings(Embeddings):
    """It follows the settings at each call, so `go_live()` also switches a vector store that exists."""

    model = vectors.MODEL

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if isinstance(texts, str):
            raise CourseError("embed_documents takes a list of texts. For one text, use embed_query.")
        plain = [_plain(text) for text in texts]
        with explained():
            return [vectors.unpack(packed) for packed in session.with_a_model().embed(plain)]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def get_embeddings() -> Embeddings:
    """Recorded texts are replayed. With a live model, any other text is embedded on this machine."""
    settings.load()
    return CourseEmbeddings()


def _plain(text: str) -> str:
    """The same text gets the same vector, whatever its line ends, and however Korean letters are composed."""
    if not isinstance(text, str):
        advice = " " + tr("For a Document, pass its page_content.") if hasattr(text, "page_content") else ""
        raise CourseError(
            "Only a string can be embedded, not a {kind}.{advice}", kind=type(text).__name__, advice=advice
        )
    try:
        text.encode()
    except UnicodeEncodeError:
        raise CourseError(
            "{text!r} is not valid Unicode. Check how it was read.", text=shorten(text, 60)
        ) from None
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff").replace("\r\n", "\n"))
