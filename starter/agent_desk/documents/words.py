"""The search terms of a text. They are used only for matching: the model never reads them."""

import re
import unicodedata
from collections.abc import Iterator

COMMON = re.compile(r"an?|and|are|can|do|does|for|how|i|in|is|it|my|of|on|the|to|what|when|you|your")
# Korean joins particles to a word, and Chinese and Japanese have no spaces.
JOINED = "가-힣ぁ-ヿ一-鿿"
WORD = re.compile(rf"(?P<joined>[{JOINED}]+)|[^\W_{JOINED}]+")
PARTICLES = re.compile(
    "(?:은|는|이|가|을|를|의|에|게|께|서|도|만|과|와|으|로|랑|나|든|지|라|란|야|요|들|뿐|인|입|예|였|다|니|습|고|며"
    "|한테|부터|까지|보다|처럼|만큼|마다|조차|마저|밖에|하고|대로|같이|커녕)*"
)
FRACTION = re.compile("[¼-¾⅐-⅞]")


def terms(text: str) -> Iterator[str]:
    plain = unicodedata.normalize("NFKC", FRACTION.sub(r" \g<0>", text)).casefold()
    for found in WORD.finditer(plain):
        word = found[0]
        if not found["joined"]:
            yield from [] if COMMON.fullmatch(word) else [word]
        elif not (plain[found.start() - 1 : found.start()].isalnum() and PARTICLES.fullmatch(word)):
            yield from syllable_pairs(word)


def syllable_pairs(word: str) -> Iterator[str]:
    """배송비는 and 배송비가 share 배송 and 송비. 책은 and 책을 share 책, because the rest is a particle."""
    if PARTICLES.fullmatch(word[1:]):
        yield word[0]
    for place in range(len(word) - 1):
        if place == 0 or not PARTICLES.fullmatch(word[place:]):
            yield word[place : place + 2]
