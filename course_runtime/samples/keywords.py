"""A keyword index over texts in English or Korean. SQLite's full-text search does the work."""

import re
import sqlite3
import threading
import unicodedata
import weakref
from functools import lru_cache

WORD = re.compile(r"[가-힣]+|[^\W_가-힣]+")  # "LangGraph는" is two words
FILLER = re.compile(
    "a|about|an|and|are|at|be|by|can|did|do|does|find|for|from|how|i|in|is|it|me|my|of|on|or|our|please|s"
    "|say|search|tell|that|the|this|to|was|we|were|what|when|where|which|who|why|with|you"
    "|[은는이가을를의에와과도로]|이?란|에서|으로|(무엇|뭐|알려|설명|대해|대한|어떻|언제|어디).*"
)
# Words that only shape a question. A text that lacks them can still be the answer.
ASKING = re.compile(
    r"\bhow (much|many|long|old|far|big|tall|high)\b|\b(papers?|articles?|notes?|facts?|info|information"
    r"|overview|summary|explain|describe|define|definition|meaning|latest|recent|should|could|would"
    r"|there|have|has|will|누가|누구\w*|얼마\w*|왜|몇|논문\w*|[가-힣]+[요까니냐줘야])\b"
)
# Unicode does not split these into a letter and an accent.
LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe"})
MAX_TERMS = 100  # of a query

Texts = tuple[tuple[str, str], ...]  # each is a title and a body


def folded(text: str) -> str:
    """Text without its case, accents or extra spaces."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(unicodedata.normalize("NFC", plain).translate(LETTERS).split())


def words(text: str) -> list[str]:
    return [word for word in WORD.findall(folded(text)) if not FILLER.fullmatch(word)]


def keywords(query: str) -> set[str]:
    """The words that say what a query is looking for."""
    return set(words(ASKING.sub(" ", folded(query))) or words(query))


def terms(text: str) -> list[str]:
    """The words to match. Korean particles stick to the end of a word, so its beginnings count too."""
    found = []
    for word in words(text):
        found.append(word)
        if "가" <= word[0] <= "힣":
            found += [word[:end] for end in range(2, min(len(word), 12))]
            if len(word) == 2 and FILLER.fullmatch(word[1]):
                found.append(word[0])
    return found


class Index:
    def __init__(self, texts: Texts) -> None:
        self.lock = threading.Lock()  # parallel tool calls share the connection
        self.db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self.db.close)
        self.db.execute("CREATE VIRTUAL TABLE texts USING fts5(title, body, tokenize=porter)")
        rows = ((" ".join(terms(title)), " ".join(terms(body))) for title, body in texts)
        self.db.executemany("INSERT INTO texts VALUES (?, ?)", rows)

    def search(self, query: str) -> list[int]:
        """The positions of the texts that share a word with the query, by BM25. A title counts fivefold."""
        wanted = list(dict.fromkeys(terms(query)))[:MAX_TERMS]
        if not wanted:
            return []
        sql = "SELECT rowid - 1 FROM texts WHERE texts MATCH ? ORDER BY round(bm25(texts, 5, 1), 6), rowid"
        with self.lock:
            hits = self.db.execute(sql, [" OR ".join(f'"{term}"' for term in wanted)])
            return [position for (position,) in hits]


@lru_cache(maxsize=16)
def index(texts: Texts) -> Index:
    """The index of these texts. It is built once, and again only when a text changes."""
    return Index(texts)
