"""Making text from elsewhere safe and short enough to show."""

import os
import re


def redact(text: str) -> str:
    """Replace the value of every API key in the environment."""
    for name, value in list(os.environ.items()):
        if name.endswith(("_API_KEY", "_APIKEY", "_TOKEN", "_ACCESS_KEY")) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), f"<{name}>")
    return text


def hide_logins(text: str) -> str:
    """Cut the password and the query, which can hold a key, from each web address."""
    return re.sub(r"(://\S*\?)\S+", r"\1...", re.sub(r"(?<=://)[^/\s]*@", "...@", text))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
