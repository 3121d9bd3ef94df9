"""Keyword search over a few texts, in English or Korean, with SQLite's full-text index."""

import re
import sqlite3
import unicodedata
from contextlib import closing
from itertools import takewhile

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


def folded(text: str) -> str:
    """Text without its case, accents or extra spaces."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(unicodedata.normalize("NFC", plain).split())


def terms(text: str) -> list[str]:
    """The words to match. Korean particles stick to the end of a word, so its beginnings count too."""
    found = []
    for word in WORD.findall(folded(text)):
        if not FILLER.fullmatch(word):
            korean = "가" <= word[0] <= "힣"
            found += [word, *(word[:end] for end in range(2, min(len(word), 12)) if korean)]
            if korean and len(word) == 2 and FILLER.fullmatch(word[1]):
                found.append(word[0])
    return found


def search(query: str, texts: list[tuple[str, str]]) -> list[int]:
    """The positions of the texts that share words with the query, best first, if one is about it."""
    ranked = _ranked(query, texts)
    about = _about(query, texts) if ranked else set()
    ranked.sort(key=lambda number: number not in about)
    return ranked if about else []


def _ranked(query: str, texts: list[tuple[str, str]]) -> list[int]:
    """The positions of the texts that share a word with the query. A word in the title counts fivefold."""
    wanted = list(dict.fromkeys(terms(query)))[:100]
    if not wanted:
        return []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE texts USING fts5(title, body, tokenize=porter)")
        db.executemany(
            "INSERT INTO texts VALUES (?, ?)", ([" ".join(terms(part)) for part in text] for text in texts)
        )
        hits = db.execute(
            "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY round(bm25(texts, 5, 1), 6), rowid",
            (" OR ".join(f'"{term}"' for term in wanted),),
        )
        return [number - 1 for (number,) in hits]


def _about(query: str, texts: list[tuple[str, str]]) -> set[int]:
    """The positions of the texts that have most of the query's words, or whose subject the query names.

    A subject is a whole part of the title, such as "LoRA" in "LoRA: Low-Rank Adaptation". It can also be
    the title's words that open the title or the text ("The workshop is..."), if no other title has them.
    """
    stem = _stems({term for text in [(query,), *texts] for part in text for term in terms(part)})

    def words(text: str) -> list[frozenset[str]]:
        """Each word, as the set of its forms."""
        forms = (frozenset(stem.get(t, t) for t in terms(word)) for word in WORD.findall(folded(text)))
        return [word for word in forms if word]

    def has_all(wanted: list[frozenset[str]], among: set[str]) -> bool:
        return bool(wanted) and all(word & among for word in wanted)

    asked = set().union(*words(query))
    needed = set(words(ASKING.sub(" ", folded(query))) or words(query))
    titles = [set().union(*words(title)) for title, _ in texts]
    found = set()
    for number, (title, text) in enumerate(texts):
        own = titles[number].union(*words(text))
        starts = (words(re.split(r"(?i) is ", part)[0]) for part in (title, text))
        openings = (list(takewhile(titles[number].intersection, start)) for start in starts)
        if (
            sum(bool(word & own) for word in needed) > len(needed) / 2
            or any(has_all(words(part), asked) for part in re.split("[:,()]", title))
            or any(has_all(o, asked) and sum(has_all(o, other) for other in titles) == 1 for o in openings)
        ):
            found.add(number)
    return found


def _stems(words: set[str]) -> dict[str, str]:
    """Each word as SQLite's index holds it: "tickets" is "ticket"."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize=porter)")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.executemany("INSERT INTO words VALUES (?)", ((word,) for word in words))
        return dict(db.execute("SELECT word, term FROM stems JOIN words ON words.rowid = stems.doc"))
