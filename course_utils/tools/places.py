"""Places and their names: is this Paris the one in "TX"? Countries and regions come from ISO 3166."""

import gettext
import re
from functools import cache
from typing import Any

from pydantic import BaseModel

from course_runtime.samples.keywords import folded

from ..errors import shorten

# Everyday names that ISO 3166 and its translations do not have.
ALSO_CALLED = {
    "AE": ["UAE"],
    "AU": ["호주"],
    "GB": ["UK", "Britain", "Great Britain"],
    "GB-ENG": ["잉글랜드"],
    "KR": ["ROK", "S Korea", "한국", "남한"],
    "TR": ["Turkey", "터키"],
    "US": ["America"],
    "US-CA": ["캘리포니아"],
}
# Words that say what kind of place it is, and not which one.
KIND = re.compile(
    r"\b(the|of|city|county|state|province|prefecture|region)\b"
    r"| (do|si|shi|sheng|teukbyeol\w+|gwangyeoksi)\b"
    r"|(?<=[가-힣]{2})(특별시|광역시|특별자치[시도]|시|도|주)\b"
)


def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", folded(text)))


def key(name: str) -> frozenset[str]:
    """A region's words, in any order: 'Korea, Republic of' is 'the Republic of Korea'."""
    return frozenset(KIND.sub("", plain(re.sub(r"\.(?!\w\w)", "", name))).split())


class Place(BaseModel):
    name: str
    latitude: float
    longitude: float
    admin1: str = ""  # the state or province
    admin2: str = ""  # the county or district
    country: str = ""
    country_code: str = ""

    def __str__(self) -> str:
        region = "" if self.admin1 == self.name else self.admin1
        return shorten(", ".join(filter(None, [self.name, region, self.country])), 150)

    def lies_in(self, region: str) -> bool:
        """Whether all of a text such as 'Texas, USA' is known to be true of this place."""
        return not region.strip(" ,.") or _made_of(region, self._names())

    def may_lie_in(self, region: str) -> bool:
        """Whether its own region is unknown, and the text names one in the right country."""
        unknown = not self.admin1 and not self._regions()
        return unknown and _made_of(region, self._names().union(*_iso(self.country_code)[1]))

    def _regions(self) -> list[set[frozenset[str]]]:
        """A place with no region may be a region itself, as Seoul is."""
        return [names for names in _iso(self.country_code)[1] if key(self.admin1 or self.name) in names]

    def _names(self) -> set[frozenset[str]]:
        given = {key(name) for name in (self.admin1 or self.name, self.admin2, self.country)}
        return given.union(_iso(self.country_code)[0], *self._regions())


def _made_of(text: str, names: set[frozenset[str]]) -> bool:
    """Only whole names count, so that Virginia is not West Virginia."""
    words = key(text)
    return bool(words) and words == frozenset().union(*(name for name in names if name <= words))


@cache
def _iso(code: str) -> tuple[set[frozenset[str]], list[set[frozenset[str]]]]:
    """The names of a country, and those of each of its regions, in English and Korean and as codes."""
    import pycountry

    def names(standard: str, code: str, *written: str) -> set[frozenset[str]]:
        found = [code.rpartition("-")[2], *written, *ALSO_CALLED.get(code, [])]
        for language in ("en", "ko"):
            translation = gettext.translation(standard, pycountry.LOCALES_DIR, [language], fallback=True)
            found += [translation.gettext(name) for name in written if name]
        # ISO writes 'Korea, Republic of' and 'Wales [Cymru]', and people write the first part.
        return {key(part) for name in found for part in (name, re.split(r"[,\[]", name)[0])} - {frozenset()}

    code = code.upper()
    country: Any = pycountry.countries.get(alpha_2=code)
    regions: Any = pycountry.subdivisions.get(country_code=code) or []
    fields = ("alpha_3", "name", "common_name", "official_name")
    return (
        names("iso3166-1", code, *(dict(country).get(field, "") for field in fields if country)),
        [names("iso3166-2", region.code, region.name) for region in regions],
    )
