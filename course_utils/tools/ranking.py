"""`best_matches`: keyword search over your own rows."""

from collections import Counter
from typing import Any

from course_runtime.samples.keywords import index, keywords


def best_matches(
    query: str, rows: list[dict[str, Any]], title_key: str, text_key: str, limit: int
) -> list[dict[str, Any]]:
    """The rows that share words with the query, best first, or none unless some row has most of them."""
    search = index(tuple((row[title_key], row[text_key]) for row in rows)).search
    asked = keywords(query)
    shared = Counter(position for word in asked for position in search(word))
    good = {position for position, count in shared.items() if count > len(asked) / 2}
    if not good:
        return []
    ranked = sorted(search(query), key=lambda position: position not in good)
    return [rows[position] for position in ranked[:limit]]
