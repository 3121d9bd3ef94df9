"""Places and their names: is this Paris the one in "TX"? Countries and regions come from ISO 3166."""

import gettext
import re
from functools import cache
from typing import Any

import pycountry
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
    """Only the words: 'Washington, D.C.' is 'washington dc'."""
    return " ".join(re.findall(r"\w+", re.sub(r"\.(?!\w\w)", "", folded(text))))


def key(name: str) -> frozenset[str]:
    """A region's words, in any order: 'Korea, Republic of' is 'the Republic of Korea'."""
    return frozenset(KIND.sub("", plain(name)).split())


class Place(BaseModel):
    name: str
    latitude: float
    longitude: float
    admin1: str = ""  # the state or province
    admin2: str = ""  # the county or district
    country: str = ""
    country_code: str = ""
    feature_code: str = ""  # from GeoNames: PPLC is a capital, PPLA that of a region, and PCL... a country
    population: int = 0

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

    def outranks_area(self, name: str, region: str) -> bool:
        """Whether a state's or country's name means this place: Québec, but no village called Kansas."""
        if region and not _made_of(region, _iso(self.country_code)[0]):  # as in 'Kansas, Illinois'
            return True
        known = self.feature_code in ("PPLC", "PPLA") or self.population >= 100_000 or self.lies_in(name)
        return known and plain(self.name) != f"{plain(name)} city"

    def _regions(self) -> list[set[frozenset[str]]]:
        """A place with no region may be a region itself, as Seoul is."""
        return [names for names in _iso(self.country_code)[1] if key(self.admin1 or self.name) in names]

    def _names(self) -> set[frozenset[str]]:
        region = self.admin1 or self.name
        given = {key(name) for name in (region, *region.split(","), self.admin2, self.country)}
        return given.union(_iso(self.country_code)[0], *self._regions())


def _made_of(text: str, names: set[frozenset[str]]) -> bool:
    """Only whole names count, so that Virginia is not West Virginia."""
    words = key(text)
    return bool(words) and words == frozenset().union(*(name for name in names if name <= words))


@cache
def _translation(standard: str, language: str) -> gettext.NullTranslations:
    return gettext.translation(standard, pycountry.LOCALES_DIR, [language], fallback=True)


def _spellings(standard: str, area: Any) -> list[str]:
    """The names of a country or a region, in English and Korean."""
    fields = dict(area)
    written = [fields[field] for field in ("name", "common_name", "official_name") if field in fields]
    found = written + ALSO_CALLED.get(fields.get("code") or fields["alpha_2"], [])
    found += [_translation(standard, language).gettext(name) for language in ("en", "ko") for name in written]
    # ISO writes 'Korea, Republic of' and 'Wales [Cymru]', and people write the first part.
    return found + [re.split(r"[,\[]", name)[0] for name in found]


@cache
def _iso(code: str) -> tuple[set[frozenset[str]], list[set[frozenset[str]]]]:
    """The names and codes of a country, and those of each of its regions."""
    country: Any = pycountry.countries.get(alpha_2=code)
    if country is None:
        return {key(code)}, []
    regions: Any = pycountry.subdivisions.get(country_code=code) or []
    return (
        set(map(key, [code, country.alpha_3, *_spellings("iso3166-1", country)])),
        [set(map(key, [region.code[3:], *_spellings("iso3166-2", region)])) for region in regions],
    )


@cache
def areas() -> set[str]:
    """The names of all countries, states and provinces."""
    regions: Any = pycountry.subdivisions
    states = [
        area for area in regions if area.type in ("State", "Province", "Country") and not area.parent_code
    ]
    names = [name for country in pycountry.countries for name in _spellings("iso3166-1", country)]
    names += [name for state in states for name in _spellings("iso3166-2", state)]
    return set(map(plain, names))
