"""Filling a story's blanks with names, numbers and dates, so that none of them can be learned by heart."""

import re
from datetime import date, timedelta
from random import Random

GIVEN = """Amara Bruno Carmen Dmitri Elif Farid Greta Hugo Imani Jonas Keiko Lars Maya Nikhil Olga Pablo Quinn
Rosa Samir Tessa Umar Vera Wei Ximena Yusuf Zoe Alice Ben Chloe David Grace Henry Jack Lucy Noah Ruth"""
FAMILY = """Abbott Baptiste Chen Dubois Eriksen Fischer Garcia Haddad Ito Jensen Kowalski Lopez Mensah Novak
Okafor Patel Rossi Sato Tran Usman Varga Walsh Young Zimmer Brown Clark Miller Nguyen Scott Turner"""
KOREAN_GIVEN = "서연 민준 지우 하은 예준 수빈 현우 유진 지훈 다은 태민 소율 성호 미경 재원 은비"
KOREAN_FAMILY = "김이박최정강조윤장임한오서신"
BLANK = re.compile(r"#[1-9]|\$[ABaDdEe]")


def is_korean(text: str) -> bool:
    return bool(re.search("[가-힣]", text))


def draw(random: Random, *, korean: bool) -> dict[str, str]:
    """A value for each blank."""
    digits = random.choice([2, 3, 3, 3, 4])
    numbers = random.sample(range(10 ** (digits - 1), 10**digits), 9)
    values = {f"#{place}": str(number) for place, number in enumerate(numbers, 1)}

    given = random.sample((KOREAN_GIVEN if korean else GIVEN).split(), 2)
    family = random.sample(KOREAN_FAMILY if korean else FAMILY.split(), 2)
    for blank, first, last in zip(("$A", "$B"), given, family, strict=True):
        values[blank] = last + first if korean else f"{first} {last}"
    values["$a"] = given[0]

    day = date(2025, 1, 1) + timedelta(random.randrange(1200))
    for blank, when in ("$D", day), ("$E", day + timedelta(random.randrange(2, 40))):
        spoken = random.choice([f"{when.day} {when:%B %Y}", f"{when:%B} {when.day}, {when.year}"])
        values[blank] = when.isoformat()
        values[blank.lower()] = f"{when.year}년 {when.month}월 {when.day}일" if korean else spoken
    return values


def fill(text: str, values: dict[str, str]) -> str:
    return BLANK.sub(lambda found: values[found[0]], text)
