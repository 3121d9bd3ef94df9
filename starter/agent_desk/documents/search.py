"""Search by keywords, with SQLite's full-text index, and also by meaning if there is an embedding model."""

import asyncio
import sqlite3
from collections import defaultdict
from pathlib import Path

from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore

from ..files import read_text
from ..logs import log
from .passages import Passage, markdown_passages, text_passages
from .words import terms

READERS = {".md": markdown_passages, ".markdown": markdown_passages, ".txt": text_passages}
BATCH = 64  # passages in one request to the embedding model


class Documents:
    def __init__(self, folder: Path, embeddings: Embeddings | None = None) -> None:
        self.passages = read_folder(folder)
        if not self.passages:
            raise ValueError(f"There is no .md or .txt file with text in {folder}.")
        self.index = sqlite3.connect(":memory:", check_same_thread=False)
        self.index.execute("CREATE VIRTUAL TABLE passages USING fts5(terms, tokenize=porter)")
        rows = [(place, " ".join(terms("\n".join(each)))) for place, each in enumerate(self.passages)]
        self.index.executemany("INSERT INTO passages (rowid, terms) VALUES (?, ?)", rows)
        self.vectors = InMemoryVectorStore(embeddings) if embeddings else None
        self.embedding = asyncio.Lock()

    async def search(self, query: str, limit: int = 3) -> list[Passage]:
        """The best passages. One that both searches find comes first (reciprocal rank fusion)."""
        scores: dict[int, float] = defaultdict(float)
        for places in (self.by_words(query, limit), await self.by_meaning(query, limit)):
            for rank, place in enumerate(places):
                scores[place] += 1 / (60 + rank)
        return [self.passages[place] for place in sorted(scores, key=lambda place: -scores[place])[:limit]]

    def by_words(self, query: str, limit: int) -> list[int]:
        words = " OR ".join(f'"{term}"' for term in terms(query))  # in quotes, none is an operator
        best = "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank, rowid LIMIT ?"
        return [place for (place,) in self.index.execute(best, [words, limit])] if words else []

    async def by_meaning(self, query: str, limit: int) -> list[int]:
        if self.vectors is None or not query.strip():
            return []
        async with self.embedding:  # the first search embeds the passages. If it is stopped, the next goes on
            for start in range(len(self.vectors.store), len(self.passages), BATCH):
                texts = ["\n".join(passage) for passage in self.passages[start : start + BATCH]]
                await self.vectors.aadd_texts(texts, ids=[str(start + n) for n in range(len(texts))])
        return [int(str(found.id)) for found in await self.vectors.asimilarity_search(query, limit)]


def read_folder(folder: Path) -> list[Passage]:
    """Hidden files and folders are left out. The log names each other file that cannot be searched."""
    passages: list[Passage] = []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if not path.is_file() or "/." in f"/{name}":
            continue
        if reader := READERS.get(path.suffix.lower()):
            passages += reader(name, read_text(path))
        else:
            log.warning("%s is not searched. Save it as Markdown or as plain text.", path)
    return passages
