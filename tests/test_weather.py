import re
import unicodedata

import pytest
from mock_service import live_fixture, reply, use  # noqa: F401

from course_utils import sample_rows
from course_utils.sample_rows import samples
from course_utils.tools import get_weather

PARISES = {
    "generationtime_ms": 0.5,
    "results": [
        {"name": "Paris", "latitude": 48.85, "longitude": 2.35, "country": "France"},
        {"name": "Paris", "latitude": 33.66, "longitude": -95.56, "admin1": "Texas", "country_code": "US"},
    ],
}


def test_every_sample_city_answers_in_both_languages():
    for city in samples("cities"):
        for name in (city["name"], city["korean"]):
            text = use(get_weather, name).text
            assert text.startswith(f"{city['name']}, {city['country']}: {city['temperature']} °C at ")
            assert text.endswith("Source: sample data, not real weather.")


@pytest.mark.parametrize(
    ("written", "city"),
    [
        ("  SEOUL ", "Seoul"),
        ("서울특별시", "Seoul"),
        ("Seoul, Korea", "Seoul"),
        ("Seoul, kr", "Seoul"),
        ("제주도", "Jeju City"),
        ("Jeju", "Jeju City"),
        ("sao  paulo", "São Paulo"),
        ("winston salem", "Winston-Salem"),
        ("New York City", "New York"),
    ],
)
def test_city_names_work_as_written(written, city):
    assert use(get_weather, written).text.startswith(f"{city}, ")


@pytest.mark.parametrize(
    ("city", "ways"),
    [
        ("Chicago", ["Chicago, Illinois", "Chicago IL", "Chicago, IL, U.S.A.", "시카고, 일리노이주"]),
        ("London", ["London, England", "London, U.K.", "london england uk", "영국 런던"]),
        ("Paris", ["Paris France", "Paris (France)", "Paris, Ile-de-France", "프랑스 파리", "Paris,"]),
        ("Seoul", ["Seoul, Republic of Korea", "Seoul, Korea, Republic of", "서울, 대한민국", "한국 서울시"]),
        ("New York", ["New York, NY", "New York City, New York, United States of America"]),
        ("Los Angeles", ["Los Angeles, CA", "Los Angeles California, USA"]),
        ("Toronto", ["Toronto, CA", "Toronto, ON"]),
        ("Gwangju", ["광주, 광주광역시"]),
        ("Jeju City", ["제주시, 제주특별자치도", "Jeju, Jeju-do"]),
    ],
)
def test_regions_work_as_written(city, ways):
    assert {way: use(get_weather, way).text for way in ways} == dict.fromkeys(
        ways, use(get_weather, city).text
    )


def test_a_region_that_cannot_be_checked_is_pointed_out(monkeypatch):
    rows = [city | {"region": ""} for city in samples("cities")]
    monkeypatch.setattr(sample_rows, "parse_rows", lambda text, path: rows)
    assert use(get_weather, "Chicago, Illinois").text.endswith("The place was chosen without 'Illinois'.")
    assert [use(get_weather, city).status for city in ("Paris, TX", "광주, 경기도")] == ["error"] * 2


@pytest.mark.parametrize(
    "city",
    [
        "Atlantis",
        "아틀란티스",
        "Paris, Texas",
        "Paris, TX",
        "Paris TX",
        "Paris, Texas, France",
    ]
    + ["Kansas", "Mexico", "Washington, D.C.", "Lodz"]
    + ["San", "San Diego", "San, California", "샌프란", "광주, 경기도", "경기도 광주", "Seoul, North Korea"]
    + [
        "London, Ontario",
        "London, Wales",
        "Chicago, TX",
        "Winston-Salem, South Carolina",
        "Paris, IN",
        "Paris, DO",
    ],
)
def test_a_place_that_is_not_covered(city):
    message = use(get_weather, city)
    assert message.status == "error" and f"does not cover '{city}'" in message.text


@pytest.mark.parametrize("city", ["", " , ", "x" * 101, 7])
def test_a_bad_name_is_never_sent(live, city):
    assert use(get_weather, city).status == "error"
    assert not live.seen


@pytest.mark.parametrize("city", ["Paris, Texas", "Paris, Texas, USA", "paris, us", "Paris, TX"])
def test_live_weather_is_for_the_region_asked(live, city):
    live.replies = [reply(PARISES), reply({"current": {"time": "2026-01-02T03:15", "temperature_2m": -0.5}})]
    assert use(get_weather, city).text == "Paris, Texas: -0.5 °C at 03:15 local time. Source: Open-Meteo.com."
    assert live.seen[1].query["longitude"] == "-95.56"


def test_the_state_counts_for_more_than_the_country(live):
    tennessee = PARISES["results"][1] | {"admin1": "Tennessee", "longitude": -88.33}
    live.replies = [reply(PARISES | {"results": [*PARISES["results"], tennessee]}), reply(status=400)]
    use(get_weather, "Paris, Tennessee, US")
    assert live.seen[1].query["longitude"] == "-88.33"


def geocoder(*places):
    """Open-Meteo's rules: the first `count` places with a name, or another name, that starts as asked.

    It ignores case and accents, but ł and ø are letters of their own. It lists countries, and no states.
    A place is its country, its region and its names, and then any other fields.
    """

    def fold(name):
        return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.lower()))

    def answer(handler):
        query = handler.server.seen[-1].query
        if "name" not in query:
            return reply({"current": {"time": "2026-01-02T03:15", "temperature_2m": 1}})(handler)
        found = []
        for code, region, *names in places:
            fields = names.pop() if isinstance(names[-1], dict) else {}
            if any(fold(name).startswith(fold(query["name"])) for name in names):
                place = {"name": names[0], "admin1": region, "country_code": code}
                found.append(place | {"latitude": 0, "longitude": 0} | fields)
        del found[int(query["count"]) :]
        return reply({"generationtime_ms": 1} | ({"results": found} if found else {}))(handler)

    return answer


WORLD = geocoder(
    ("US", "Missouri", "Kansas City", {"population": 475_000}),
    ("US", "Kansas", "Kansas City", {"population": 150_000}),
    ("US", "Illinois", "Kansas", {"population": 700}),
    ("US", "Oklahoma", "Oklahoma City", {"feature_code": "PPLA"}),
    ("US", "Iowa", "Nevada", {"feature_code": "PPLA2"}),
    ("US", "New York", "New York City", {"population": 8_000_000}),
    ("GE", "", "Georgia", {"feature_code": "PCLI", "population": 3_700_000}),
    ("FR", "", "France", {"feature_code": "PCLI", "population": 67_000_000}),
    ("LU", "", "Luxembourg", {"feature_code": "PCLI"}),
    ("LU", "Luxembourg", "Luxembourg", {"feature_code": "PPLC"}),
    ("CA", "Quebec", "Québec", {"feature_code": "PPLA"}),
    ("AT", "Vienna", "Vienna", "Wien", {"feature_code": "PPLC"}),
    ("PL", "Łódź Voivodeship", "Łódź", "Lodz"),
    ("NO", "Troms", "Tromsø"),
    ("GB", "England", "Brighton and Hove"),
    ("KR", "Seoul", "Seoul"),
    ("JP", "Tokyo", "Tokyo"),
)


@pytest.mark.parametrize(
    ("city", "place"),
    [
        ("Kansas City", "Kansas City, Missouri"),
        ("Kansas City, Kansas", "Kansas City, Kansas"),
        ("Kansas, Illinois", "Kansas, Illinois"),
        ("New York", "New York City"),
        ("Luxembourg", "Luxembourg"),
        ("Quebec", "Québec"),
        ("Wien", "Vienna"),
        ("Lodz", "Łódź"),
        ("Lodz Poland", "Łódź"),
        ("Łódź, PL", "Łódź"),
        ("Brighton and Hove", "Brighton and Hove"),
    ],
)
def test_live_cities_that_look_like_something_else(live, city, place):
    live.replies = [WORLD]
    assert use(get_weather, city).text.startswith(f"{place}: 1.0 °C")


@pytest.mark.parametrize(
    "area", ["Kansas", "kansas, USA", "프랑스", "Oklahoma", "Nevada", "Texas", "Georgia", "France"]
)
def test_a_state_or_country_is_not_a_city(live, area):
    live.replies = [WORLD]
    message = use(get_weather, area)
    assert message.status == "error" and "names a country, state or province" in message.text


@pytest.mark.parametrize("name", ["Washington", "Washington D.C."])
@pytest.mark.parametrize("region", ["District of Columbia", "Washington, D.C."])
def test_washington_dc_however_either_side_writes_it(live, name, region):
    capital = ("US", region, name, {"feature_code": "PPLC"})
    live.replies = [geocoder(("US", "Utah", "Washington"), capital)]
    for city in ("Washington, D.C.", "Washington DC", "washington d.c.", "Washington, DC, USA"):
        text = use(get_weather, city).text
        assert text.startswith(name) and "1.0 °C" in text and "Utah" not in text, city


@pytest.mark.parametrize(
    "cities", ["Seoul and Tokyo", "Seoul & Tokyo", "Seoul/Tokyo", "서울과 도쿄", "Seoul, Tokyo"]
)
@pytest.mark.parametrize("services", ["sample", "live"])
def test_two_cities_are_asked_for_one_at_a_time(request, cities, services):
    if services == "live":
        request.getfixturevalue("live").replies = [WORLD]
    message = use(get_weather, cities)
    assert message.status == "error" and "one city" in message.text


def test_a_spelling_that_the_live_service_lacks(live):
    live.replies = [WORLD]
    assert "no city called 'Tromso'. Check the spelling" in use(get_weather, "Tromso").text


def test_an_added_city_is_found_without_its_special_letters(monkeypatch):
    rows = [samples("cities")[0] | {"name": "Łódź", "country": "Poland", "country_code": "PL"}]
    monkeypatch.setattr(sample_rows, "parse_rows", lambda text, path: rows)
    assert use(get_weather, "Lodz").text.startswith("Łódź, Poland: ")


def test_a_name_stays_one_parameter(live):
    live.replies = [WORLD]
    assert use(get_weather, "Seoul&count=0").status == "error"
    assert live.seen[0].query == {"name": "Seoul&count=0", "count": "10", "language": "en"}


@pytest.mark.parametrize(
    ("city", "place", "remark"),
    [
        ("광주, 경기도", "Gwangju-si, Gyeonggi-do", ""),
        ("Charleston, Virginia", "Charleston, Virginia", ""),
        ("Charleston WV", "Charleston, West Virginia", ""),
        ("Bombay", "Mumbai", " The place is the best match for 'Bombay'."),
        ("San", "San", " There is also San Diego, California."),
    ],
)
def test_live_places_with_like_names(live, city, place, remark):
    live.replies = [
        geocoder(
            ("KR", "Gwangju", "Gwangju"),
            ("KR", "Gyeonggi-do", "Gwangju-si"),
            *[("US", "West Virginia", "Charleston")] * 12,
            ("US", "Virginia", "Charleston"),
            ("IN", "Maharashtra", "Mumbai", "Bombay"),
            ("US", "California", "San Diego"),
            ("ML", "Ségou", "San"),
        )
    ]
    assert (
        use(get_weather, city).text == f"{place}: 1.0 °C at 03:15 local time. Source: Open-Meteo.com.{remark}"
    )


def test_a_missing_temperature_is_an_error(live):
    live.replies = [reply(PARISES), reply({"current": {"time": "2026-01-02T03:15", "temperature_2m": None}})]
    assert use(get_weather, "Paris").status == "error"
