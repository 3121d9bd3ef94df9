"""`best_matches`: keyword search over a list of rows."""

from typing import Any

from course_runtime.samples.keywords import search


def best_matches(
    query: str, rows: list[dict[str, Any]], title_key: str, text_key: str, limit: int
) -> list[dict[str, Any]]:
    """The rows that are about the query, best first."""
    return [
        rows[number] for number in search(query, [(row[title_key], row[text_key]) for row in rows])[:limit]
    ]
