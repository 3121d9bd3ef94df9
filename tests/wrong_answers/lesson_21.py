from langchain_core.tools import tool


def filters_afterwards(store, k=100):
    @tool
    def search_docs(query: str) -> str:
        """Search the shop's help pages."""
        found = [chunk for chunk, score in store.similarity_search_with_score(query, k=k) if score >= 0.3]
        public = [chunk for chunk in found if chunk.metadata.get("audience") == "public"]
        lines = [f"[{chunk.metadata['source']}] {chunk.page_content}" for chunk in public[:3]]
        return "\n".join(lines) or "Nothing found."

    return search_docs


def filters_every_chunk_afterwards(store):
    return filters_afterwards(store, k=len(store.store))


WRONG = {
    "21_mean_reciprocal_rank": [
        ('1 / (found.index(case["source"]) + 1)', "1", "scores 1/"),
        ("len(scores)", "sum(score > 0 for score in scores)", "A miss scores 0"),
        ("len(scores)", "len(cases)", "source is None"),
    ],
    "21_invented_sources": [
        ('f"[{source}]"', "source", "part of a longer source"),
        ("in messages if isinstance(message, ToolMessage)", "in messages[:-1]", "Only the user"),
        ("in messages if", "in messages[-2:] if", "earlier search"),
    ],
    "21_customer_search": [
        ('== "public"', '!= "staff"', "no audience"),
        (filters_afterwards, "push out"),
        ('== "public"', 'not in ("staff", None)', "Only the audience"),
        (" if score >= 0.3", "", "below 0.3"),
    ],
}

RIGHT = {
    "21_mean_reciprocal_rank": [("sum(scores) / len(scores)", "sum(each / len(scores) for each in scores)")],
    "21_invented_sources": [
        ('f"[{source}]" not in results', r'source not in re.findall(r"\[([^]]+)\]", results)')
    ],
    "21_customer_search": [filters_every_chunk_afterwards],
}
