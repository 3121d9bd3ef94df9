"""The sample cities, in the wire format of Open-Meteo. The temperatures are made up."""

from typing import Any
from zoneinfo import ZoneInfo

from ..wire import Request, Response, as_json
from .keywords import folded
from .rows import Rows

FIELDS = ("name", "latitude", "longitude", "country_code", "timezone", "country")


def geocoding(request: Request, cities: Rows) -> Response:
    wanted = folded(request.query.get("name", ""))
    shown = "korean" if request.query.get("language") == "ko" else "name"
    results: list[dict[str, Any]] = []
    for number, city in enumerate(cities, 1):
        names = {folded(city["name"]), folded(city["korean"])} - {""}
        if wanted in names or (len(wanted) > 2 and any(name.startswith(wanted) for name in names)):
            place = {"id": number} | {name: city[name] for name in FIELDS}
            place["name"] = city[shown] or city["name"]
            results.append(place | ({"admin1": city["region"]} if city.get("region") else {}))
    results.sort(key=lambda place: folded(place["name"]) != wanted)
    del results[int(request.query.get("count", 10)) :]
    return as_json(({"results": results} if results else {}) | {"generationtime_ms": 0.0, "sample": True})


def forecast(request: Request, cities: Rows) -> Response:
    try:
        latitude, longitude = float(request.query["latitude"]), float(request.query["longitude"])
    except (KeyError, ValueError):
        return as_json({"error": True, "reason": "Give latitude and longitude as numbers."}, 400)
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        return as_json({"error": True, "reason": "Latitude or longitude is out of range."}, 400)
    city = min(cities, key=lambda c: abs(c["latitude"] - latitude) + abs(c["longitude"] - longitude))
    zone = request.query.get("timezone", "GMT").replace("auto", city["timezone"])
    try:
        time = request.clock().astimezone(ZoneInfo(zone))
    except (KeyError, ValueError, OSError):
        return as_json({"error": True, "reason": "There is no such time zone."}, 400)
    time = time.replace(minute=time.minute // 15 * 15)
    offset = time.utcoffset()
    return as_json(
        {
            "latitude": city["latitude"],
            "longitude": city["longitude"],
            "utc_offset_seconds": int(offset.total_seconds()) if offset else 0,
            "timezone": zone,
            "current_units": {"time": "iso8601", "interval": "seconds", "temperature_2m": "°C"},
            "current": {
                "time": f"{time:%Y-%m-%dT%H:%M}",
                "interval": 900,
                "temperature_2m": city["temperature"],
            },
            "sample": True,
        }
    )
