import arxiv
from langchain_core.tools import ToolException, tool


def runs_the_search(query, limit):
    return list(arxiv.Client().results(arxiv.Search(query, max_results=limit)))


def caches_a_failure(download):
    cache = {}

    @tool
    def find_titles(topic: str, year: int) -> str:
        """List the papers of one year on a topic."""
        if (topic, year) not in cache:
            cache[topic, year] = []
            try:
                cache[topic, year] += download(topic, year)
            except ConnectionError:
                raise ToolException("The search failed.") from None
        return "\n".join(cache[topic, year]) or "No papers match."

    find_titles.handle_tool_error = True
    return find_titles


def reads_outside_the_try(download):
    cache = {}

    @tool
    def find_titles(topic: str, year: int) -> str:
        """List the papers of one year on a topic."""
        if (topic, year) not in cache:
            try:
                found = download(topic, year)
            except ConnectionError:
                raise ToolException("The search failed.") from None
            cache[topic, year] = list(found)
        return "\n".join(cache[topic, year]) or "No papers match."

    find_titles.handle_tool_error = True
    return find_titles


WRONG = {
    "10_make_search": [
        ("id_list=ids", "id_list=[query]", "exactly the ids"),
        ("Search(id_list", "Search(query, id_list", "only when there are no ids"),
        ("SubmittedDate", "Relevance", "newest submissions"),
        ("max_results=limit", "max_results=5", "max_results"),
        (runs_the_search, "without running it"),
    ],
    "10_invented_ids": [
        (' and m.status == "success"', "", "error message"),
        ('re.sub(r"v\\d+$", "", id)', "id", "Ignore versions"),
        ("join(results)", "join(results[-1:])", "every tool result"),
        ("return sorted(", "return list(", "sorted"),
        ("papers.find_ids(text)", 're.findall(r"\\d{4}\\.\\d{4,5}", text)', "old style"),
    ],
    "10_cached_search": [
        ("list(download(topic, year))", "download(topic, year)", "read only once"),
        (reads_outside_the_try, "not handled"),
        ("key = (topic, year)", "key = topic", "Another year"),
        (caches_a_failure, "download again"),
        ('raise ToolException("The search failed. Try again.") from None', 'return "Failed."', "is an error"),
        ("key not in cache", "not cache.get(key)", "found nothing also succeeded"),
    ],
}

RIGHT = {
    "10_make_search": [("id_list=ids", "id_list=sorted(ids)")],
    "10_invented_ids": [('m.status == "success"', 'm.status != "error"')],
    "10_cached_search": [("key = (topic, year)", 'key = f"{year} {topic}"')],
}
