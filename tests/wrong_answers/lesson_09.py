WRONG = {
    "09_fit_results": [
        ("break", "continue", "stop at the first line"),
        ("> budget", ">= budget", "exactly the budget"),
        ('len("\\n".join([*lines, line]))', 'len("".join([*lines, line]))', "Count the newlines"),
        ("if len(", "if lines and len(", "empty string"),
    ],
    "09_site_search": [
        ('raise ToolException("The search failed.")', 'return "The search failed."', "status 'error'"),
        ('"The search failed."', 'str(reply["error"])', "contains a key"),
        ("handle_tool_error = True", "handle_tool_error = False", "was not handled"),
        (', "include_domains": [site]', "", "within the site"),
        ("Source: {page['url']}", "", "lacks a page's url"),
        ('"error" in reply', '"error" in str(reply)', "status 'success'"),
    ],
    "09_make_reader": [
        ("found.update(", "found.clear(); found.update(", "An earlier search"),
        ("end < len(", "end <= len(", "only if there is one"),
        ("0 <= start <", "start <", "does not exist"),
        ("{page['title']}: ", "{page['title']} {page['content'][:50]}: ", "leave the content out"),
        ("start < len(found[url])", "start < end <= len(found[url])", "its page has 3 part(s)"),
    ],
}

RIGHT = {
    "09_fit_results": [
        ('len("\\n".join([*lines, line]))', "sum(len(kept) + 1 for kept in lines) + len(line)")
    ],
    "09_site_search": [
        ("page['content']", "page['content'][:500]"),
        ('"The search failed."', """f"The search failed: {type(reply['error']).__name__}." """),
    ],
    "09_make_reader": [
        ("part: int)", "part: int = 1)"),
        ("[find_pages, read_page]", "[read_page, find_pages]"),
    ],
}
