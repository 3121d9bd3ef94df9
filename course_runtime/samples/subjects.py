"""Which sample texts are about a query? Shared words cannot tell: Mount Fuji is not Mount Everest."""

import re

from ..replies.recordings import Recording
from .keywords import Texts, folded, index, keywords, terms, words

# A measure belongs to a text's own subject: the page on the Moon names Earth, and gives a diameter.
MEASURES = re.compile(
    r"\bhow (much|many|long|old|far|big|tall|high|large|wide|fast)\b|\b(높이|크기|길이|인구|거리|가격)"
    r"|\b(age|area|cost|depth|diameter|distance|elevation|height|length|mass|population|price|size|speed"
    r"|temperature|weight|width)s?\b"
)
# What people ask about any subject. Any other word may make it a different one, as in "coffee table".
GENERAL = re.compile(
    "(address|advantage|algorithm|author|background|basic|begin|beginner|benefit|best|biography"
    "|birth|born|build|built|cause|charge|compare|comparison|concept|construction|create|creator|date|day"
    "|death|detail|die|difference|director|documentation|end|example|explanation|fee|feature|first|founder"
    "|free|function|get|good|guide|happen|held|history|hour|idea|important|install|installation|introduction"
    "|invention|inventor|kind|km|last|launch|learn|life|list|live|location|made|main|make|maker|mean|mechanism"
    "|meter|mile|name|need|number|official|open|opening|origin|people|period|person|place|popular|process|proposal|purpose"
    "|rate|reason|release|review|rule|schedule|setup|start|story|take|time|today|tutorial|type|usage|use"
    "|using|value|venue|version|work|year)s?"
    "|개념|기능|만드는|만든|방법|사람|사용법|시간|역사|예제|요금|연도|위치|유래|의미|장소|정의|종류|특징|뜻"
    "|곳|때|해|이유|처음|첫|번째|최초|발명가|창시자"
)
# No text needs to have these.
VAGUE = {
    "approach",
    "architecture",
    "arxiv",
    "id",
    "llm",
    "llms",
    "method",
    "original",
    "survey",
    "technique",
}
# Verbs and numbers do not change the subject: "who wrote", "how to brew", "climbed", "7 hours".
# A Korean verb changes its stem (오른, 올랐다), and stands before the noun that it describes: "오른 사람".
HARMLESS = re.compile(
    r"\b(?:who|how to|i|we|you|누가) (\w+)"
    r"|\b(\w{2,}ed|\d+|[가-힣]+(?= (?:사람|곳|때|해|연도|이유|방법)[은는이가을를]?\b))\b"
)


def about(query: str, texts: Texts) -> list[int]:
    """The positions of the texts that are about the query, best first.

    A query such as "lunch and parking" can name several subjects, if each of them is found.
    """
    parts = [_about(part, texts) for part in re.split(r"(?i) (?:and|or|vs\.?|versus) ", query)]
    found = _about(query, texts)
    if all(parts):
        found = found.union(*parts)
    return [position for position in index(texts).search(query) if position in found]


def results(query: str, texts: Texts, recording: Recording) -> list[int]:
    """The texts about the query, as the lesson's recording expects them."""
    best = about(query, texts)
    if best and query in recording.padded_queries:
        return best + [position for position in index(texts).search(query) if position not in best]
    return best


def _about(query: str, texts: Texts) -> set[int]:
    """A text needs all the query's words. If the query names the text's subject, it can lack general ones."""
    asked = keywords(query) - VAGUE or keywords(query)
    holders = {word: set(index(texts).search(word)) for word in asked}
    topic = asked - set(words(" ".join(match[0] for match in MEASURES.finditer(folded(query)))))
    measured = bool(topic and MEASURES.search(folded(query)))
    harmless = {verb or other for verb, other in HARMLESS.findall(folded(query))}
    specific = {word for word in topic - harmless if not any(map(GENERAL.fullmatch, terms(word)))}
    names = [(position, name) for position, text in enumerate(texts) for name in _names(*text)]
    name_index = index(tuple((name, "") for _, name in names))
    name_hits = [number for word in asked for number in name_index.search(word)]

    found = set()
    for number, (position, name) in enumerate(names):
        lacking = {word for word in asked if position not in holders[word]}
        share = name_hits.count(number) / max(len(words(name)), 1)  # "Everest" is half of "Mount Everest"
        support = len(asked) - len(lacking) - name_hits.count(number)  # the query's other words in the text
        if (
            (asked and not lacking and not measured)
            or (share >= 0.5 and not lacking & specific)
            or (share >= 1 and support >= len(lacking))
            or _spelled_out(name, query)
        ):
            found.add(position)
    return found


def _names(title: str, body: str) -> list[str]:
    """A subject's names: the title's first part, its short form, and the "Jeju" of "Jeju is an island"."""
    names = [re.split(r"(?i)[:,(]| is ", title)[0], *re.findall(r"\((\w+)\)", title)]
    opening = body.partition(" is ")[0]
    if set(words(opening)) <= set(words(title)):
        names.append(opening)
    return [name for name in names if words(name)] or [title]


def _spelled_out(name: str, query: str) -> bool:
    """Whether the query has the whole name, and the name can mean only one thing."""
    own, asked = (f" {' '.join(words(text))} " for text in (name, query))
    written = [word for word in re.findall(r"\w+", name) if words(word)]
    if len(written) == 1:  # "ReAct", but not "React"
        return re.search("[A-Z]", written[0][1:]) is not None and written[0] in re.findall(r"(?a)\w+", query)
    if all(word[0].isupper() for word in written):  # "Eiffel Tower"
        return bool(written) and own in asked
    return asked.startswith(own)  # "ticket price for children", but not "train ticket price"
