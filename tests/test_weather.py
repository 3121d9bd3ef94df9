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
        "Seoul&count=0",
        "Paris, TX",
        "Paris TX",
        "Paris, Texas, France",
    ]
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
    """Open-Meteo's rule: the first `count` places with a name, or another name, that starts as asked."""

    def answer(handler):
        query = handler.server.seen[-1].query
        if "name" not in query:
            return reply({"current": {"time": "2026-01-02T03:15", "temperature_2m": 1}})(handler)
        found = [
            {"name": names[0], "admin1": region, "country_code": code, "latitude": 0, "longitude": 0}
            for code, region, *names in places
            if any(name.lower().startswith(query["name"].lower()) for name in names)
        ][: int(query["count"])]
        return reply({"generationtime_ms": 1} | ({"results": found} if found else {}))(handler)

    return answer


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
