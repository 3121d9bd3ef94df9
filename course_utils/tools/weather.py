"""`get_weather`: Open-Meteo's geocoding, then the current temperature with its time and source."""

import re
from datetime import datetime

from langchain_core.tools import ToolException
from pydantic import BaseModel, FiniteFloat

from ..sample_rows import samples
from ..services import service
from .base import course_tool
from .fetch import fetch_json
from .places import Place, areas, plain

SEVERAL = re.compile(r"(?i) (and|or|vs\.?) |[&;/]|\w(와|과|랑|하고) ")


class Places(BaseModel):
    generationtime_ms: float  # always there, so it tells "no match" from some other JSON
    results: list[Place] = []
    sample: bool = False


class Current(BaseModel):
    time: datetime
    temperature_2m: FiniteFloat


class Forecast(BaseModel):
    current: Current
    sample: bool = False


def language(text: str) -> str:
    return "ko" if re.search("[가-힣]", text) else "en"


def short(name: str) -> str:
    """'Jeju City' is 'jeju', and '서울특별시' is '서울'."""
    return re.sub(r"( city| si|특별시|광역시|특별자치[시도]|시|도)$", "", plain(name))


def known_cities() -> dict[str, str]:
    """The English spelling of each city in the sample file, by its names in both languages."""
    return {plain(c[field]): c["name"] for c in samples("cities") for field in ("korean", "name") if c[field]}


def usual_name(name: str) -> str:
    """'서울특별시' is 'Seoul', and 'winston salem' is 'Winston-Salem'."""
    known = known_cities()
    return known.get(plain(name)) or known.get(short(name)) or " ".join(name.split())


def is_area(name: str) -> bool:
    return plain(name) not in known_cities() and plain(name) in areas()


def readings(city: str) -> list[tuple[str, str]]:
    """The ways to split a text into a name and a region, longest name first."""
    name, _, region = city.partition(",")
    words = name.split()
    cuts = range(1, min(len(words), 6))  # how many of the words belong to the region
    splits = [(words, []), *((words[:-n], words[-n:]) for n in cuts)]
    if language(name) == "ko":  # Korean puts the region first
        splits += [(words[n:], words[:n]) for n in cuts]
    found = [(" ".join(own), " ".join([*rest, region]).strip()) for own, rest in splits]
    return [(usual_name(name), region) for name, region in found if plain(name)]


def is_called(place: Place, name: str, region: str) -> bool:
    """The region can be a part of the name, as in 'Washington D.C.'."""
    longer = " ".join([plain(name), *plain(region).split()[:1]])
    return short(place.name) in (short(name), longer)


def choose(places: list[Place], name: str, region: str) -> tuple[Place, str] | None:
    """The first of the places that fits, and a remark if there is any doubt about it."""
    if is_area(name):
        places = [place for place in places if place.outranks_area(name, region)]
    inside = [place for place in places if place.lies_in(region)]
    exact = [place for place in inside or places if is_called(place, name, region)]
    if not inside:
        unsure = (place for place in exact if place.may_lie_in(region))
        return next(((place, f" The place was chosen without {region!r}.") for place in unsure), None)
    if inside[0] in exact:
        return inside[0], ""
    if short(name) not in short(inside[0].name):  # another name for it, as Bombay is for Mumbai
        return inside[0], f" The place is the best match for {name!r}."
    return (exact[0], f" There is also {inside[0]}.") if exact else None  # 'San' is not San Francisco


def brief(place: Place, places: list[Place]) -> Place:
    """The region is worth naming only when it tells places of the same name apart."""
    alone = sum(short(other.name) == short(place.name) for other in places) == 1
    return place.model_copy(update={"admin1": ""}) if alone else place


def why_not(city: str, near: list[Place], sample: bool) -> str:
    """The reason that no place was chosen. `near` are the places with a similar name."""
    where = "The sample weather service" if sample else "Open-Meteo"
    others = f" It has {'; '.join(dict.fromkeys(map(str, near[:3])))}." if near else ""
    name = city.partition(",")[0]
    if not sample and is_area(name):
        return f"{name!r} names a country, state or province. Ask {where} for one city in it.{others}"
    if SEVERAL.search(city):
        return f"{where} has no single place called {city!r}. Ask for one city at a time."
    if near:
        return f"{where} does not cover {city!r}.{others} Give one city, with only its own region or country."
    if sample:
        return f"{where} does not cover {city!r}, so its weather is unknown."
    return f"{where} found no city called {city!r}. Check the spelling, or use the local one."


def find_place(city: str) -> tuple[Place, str]:
    """The place that 'Seoul' or 'Paris, France' means, and a remark if there is any doubt about it."""
    if len(city) > 100 or not plain(city.partition(",")[0]):
        raise ToolException("Give the name of one city, in at most 100 characters.")
    near: list[Place] = []
    for number, (name, region) in enumerate(readings(city)):  # 'Paris France' may be a name, or two
        query = {"name": name, "count": 100 if region else 10, "language": language(name)}
        found = fetch_json("Open-Meteo", service("geocoding")["url"], Places, params=query)
        places = [place for place in found.results if not place.feature_code.startswith("PCL")]  # countries
        places = [place for place in places if number == 0 or is_called(place, name, region)]
        if chosen := choose(places, name, region):
            return brief(chosen[0], places), chosen[1]
        near += [brief(place, places) for place in places[:3]]
    raise ToolException(why_not(city.strip(), near, found.sample))


@course_tool
def get_weather(city: str) -> str:
    """Get the current temperature in a city.

    Args:
        city: The name of the city.
    """
    place, remark = find_place(city)
    query = {
        "latitude": place.latitude,
        "longitude": place.longitude,
        "current": "temperature_2m",
        "timezone": "auto",
    }
    forecast = fetch_json("Open-Meteo", service("weather")["url"], Forecast, params=query)
    now = forecast.current
    source = "sample data, not real weather" if forecast.sample else "Open-Meteo.com"
    return f"{place}: {now.temperature_2m} °C at {now.time:%H:%M} local time. Source: {source}.{remark}"
