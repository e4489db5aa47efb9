"""Dates and times as people and historians write them."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Literal, TypeAlias

from dateutil import parser

from diagnostics.series import DAY, HOUR, MINUTE, SECOND, to_datetime
from fleet.formats.records import FormatError
from fleet.formats.tabular.headers import plain

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
ORDERS: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

# A wall-clock time in microseconds, and its offset from UTC where the text gives one.
Moment: TypeAlias = tuple[int, int | None]

# Kept to the syntax that Python and Arrow share, so that a cell and a column are split alike.
DAY_AND_CLOCK = (
    r"^(?P<day>.*?)(?:(?:[\sT,_@]+|\s+(?:-|at)\s+)"
    r"(?P<clock>\d{1,2}:\d\d.*|\d{1,2}\.\d\d(?:\.\d\d)?|\d{1,2} ?[AaPp][Mm]|\d{6}Z?))?$"
)
_AS_MACHINES_WRITE = re.compile(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+](0\d|1[0-4]):[0-5]\d)", re.ASCII)
_CLOCK_AND_ZONE = re.compile(r"(\d[\d:.,]*(?:\s*[ap]\.?m\.?)?)\s*(.*)", re.IGNORECASE | re.ASCII)
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([-+])(\d{1,2})(?::?(\d\d))?(?:\s*[A-Z]{3,4})?", re.ASCII)
# Where the file's own zone does not use the abbreviation. The American ones are those of RFC 5322.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"MEZ": 1, "MESZ": 2, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"AEST": 10, "AEDT": 11, "BST": 1, "CST": -6, "CDT": -5, "AKST": -9, "AKDT": -8, "HST": -10}
_ZONE_HOURS |= {"AWST": 8, "NZST": 12, "NZDT": 13}
_EXCEL_EPOCH = -25569 * DAY  # 30 December 1899
_FIRST_YEAR, _LAST_YEAR = 1900, 2199
_PIVOT = 50  # two-digit years from here are 19xx


class _Words(parser.parserinfo):
    """With the months as spreadsheets in other European languages write them."""

    JUMP = [*parser.parserinfo.JUMP, "de", "年", "月", "日"]
    MONTHS = [
        (*english, *others.split())
        for english, others in zip(
            parser.parserinfo.MONTHS,
            (
                *("ene enero januar janv janvier", "fev fevr fevrier februar febrero", "mrz marz mars marzo"),
                *("avr avril abr abril", "mai mayo", "juin juni junio", "juil juillet juli julio"),
                *("aout ago agosto", "set septembre septiembre", "okt oktober octobre octubre out"),
                *("novembre noviembre", "dez dezember decembre dic diciembre"),
            ),
            strict=True,
        )
    ]


_WORDS = _Words()


@lru_cache(maxsize=64)
def _abbreviations(zone: tzinfo) -> dict[str | None, int]:
    """A zone's own: CST is eight hours east in Asia/Shanghai, and IST differs between Dublin and Kolkata."""
    seasons = (datetime(datetime.now(UTC).year, month, 15, tzinfo=zone) for month in (1, 7))
    return {at.tzname(): (at.utcoffset() or timedelta()) // timedelta(microseconds=1) for at in seasons}


def zone_offset(text: str, zone: tzinfo = UTC) -> int | None:
    """The offset that `Z`, `CEST`, `+02:00` or `UTC-5` stands for, in a file from `zone`."""
    if text.isalpha() and text.upper() in _abbreviations(zone):
        return _abbreviations(zone)[text.upper()]
    if text.upper() in _ZONE_HOURS:
        return _ZONE_HOURS[text.upper()] * HOUR
    match = _OFFSET.fullmatch(text.upper())
    if match and int(match[2]) <= 14 and int(match[3] or 0) < 60:
        return int(f"{match[1]}1") * (int(match[2]) * HOUR + int(match[3] or 0) * MINUTE)
    return None


@lru_cache(maxsize=8192)
def parse_clock(text: str, zone: tzinfo = UTC) -> Moment | None:
    """The time since midnight. No text is midnight, and 24:00 is the end of the day."""
    if not text:
        return 0, None
    if re.fullmatch(r"0[.,]\d{3,}", text):  # a spreadsheet's fraction of a day
        return round(float(text.replace(",", ".")) * DAY / SECOND) * SECOND, None
    if not (match := _CLOCK_AND_ZONE.fullmatch(plain(text))):
        return None
    since, offset = _since_midnight(match[1]), zone_offset(match[2], zone) if match[2] else None
    return None if since is None or (match[2] and offset is None) else (since, offset)


def _since_midnight(text: str) -> int | None:
    if re.fullmatch(r"24([:.,]?0+)*", text):
        return DAY
    text = re.sub(r"^(\d\d?)[:.](\d\d)[:.](\d\d)[:,.](?=\d)", r"\1:\2:\3.", text)
    text = text if ":" in text else re.sub(r"(?<=\d)\.(?=\d)", ":", text)
    try:
        clock = time.fromisoformat(re.sub(r"^\d(?!\d)", r"0\g<0>", text)) if text[-1].isdigit() else parser.parse(text)
    except (ValueError, OverflowError):
        return None
    return clock.hour * HOUR + clock.minute * MINUTE + clock.second * SECOND + clock.microsecond


@lru_cache(maxsize=8192)
def day_readings(text: str) -> dict[DateOrder, Moment]:
    """What a date means under each order in which it is valid."""
    if len(text) > 60:
        return {}
    if re.fullmatch(r"[0-9]+([.,][0-9]+)?", text):
        moment = _from_number(text)
        return dict.fromkeys(ORDERS, moment) if moment else {}
    said = re.findall(r"[0-9]+|[^\W0-9_]+", plain(text))
    parts = [word for word in said if not _WORDS.jump(word) and _WORDS.weekday(word) is None]
    if len(parts) != 3:
        return {}
    first, second, third = parts
    options: dict[DateOrder, tuple[str, str, str]]
    if len(first) == 4 and first.isdigit():
        options = dict.fromkeys(ORDERS, (first, second, third))
    elif first.isalpha():
        options = dict.fromkeys(ORDERS, (third, first, second))
    elif second.isalpha():
        options = dict.fromkeys(ORDERS, (third, second, first))
    else:
        options = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if len(first) == len(third) == 2:
            options["ymd"] = (first, second, third)
    return {order: moment for order, fields in options.items() if (moment := _midnight(*fields))}


def _midnight(year: str, month: str, day: str) -> Moment | None:
    with contextlib.suppress(ValueError):
        number = int(year) + (0 if len(year) != 2 else 1900 if int(year) >= _PIVOT else 2000)
        if _FIRST_YEAR <= number <= _LAST_YEAR and len(month) < 12 and len(day) < 3:
            found = date(number, _WORDS.month(month) or _WORDS.month(month[:3]) or int(month), int(day))
            return (found - date(1970, 1, 1)).days * DAY, None
    return None


def _from_number(text: str) -> Moment | None:
    """20240131 with or without a time, a spreadsheet's day count, or Unix time from seconds to nanoseconds."""
    if len(text) in (8, 12, 14) and text.isdigit():
        day, clock = _midnight(text[:4], text[4:6], text[6:8]), parse_clock(text[8:])
        return (day[0] + clock[0], None) if day and clock else None
    whole, _, fraction = text.replace(",", ".").partition(".")
    if 15_000 < int(whole) < 75_000:  # 1941 to 2105; rounded, since a day count cannot hold whole seconds exactly
        return _EXCEL_EPOCH + round(float(f"{whole}.{fraction}") * DAY / SECOND) * SECOND, None
    if len(whole) in (10, 13, 16, 19) and whole[0] in "123":
        return int((whole + fraction).ljust(16, "0")[:16]), 0
    return None


def split_time(text: str) -> tuple[str, str]:
    match = re.fullmatch(DAY_AND_CLOCK, text.strip()[:100], re.DOTALL)
    return (match["day"], match["clock"] or "") if match else (text, "")


class OrderVote:
    """Collects what the dates of a file say about their order."""

    def __init__(self) -> None:
        self._fits: Counter[DateOrder] = Counter()
        self._examples: dict[str, None] = {}  # distinct dates that depend on the order

    def add(self, days: Iterable[str]) -> None:
        for day in days:
            readings = day_readings(day)
            if readings and day not in self._examples and len({readings.get(order) for order in ORDERS}) > 1:
                self._examples[day] = None
                self._fits.update(order for order in readings if _is_customary(order, day))

    def _leaders(self) -> list[DateOrder]:
        best = max(self._fits.values(), default=0)
        return [order for order in ORDERS if self._fits[order] == best]

    @property
    def is_needed(self) -> bool:
        return bool(self._examples)

    @property
    def is_clear(self) -> bool:
        """Whether reading further is pointless: one mistyped date must not decide for a whole file."""
        best, second = [*sorted(self._fits.values(), reverse=True), 0, 0][:2]
        return best - second >= 10

    def result(self) -> DateOrder:
        order, *rivals = self._leaders()
        for day in self._examples:
            readings = day_readings(day)
            if any(readings.get(rival) != readings.get(order) for rival in rivals):
                raise DateOrderError(f"The date {day!r} could be {' or '.join(ORDERS[o] for o in (order, *rivals))}")
        misfits = [day for day in self._examples if order not in day_readings(day)]
        if misfits and len(misfits) * 10 > sum(len(day_readings(day)) == 1 for day in self._examples):
            raise self.contradiction(order)
        return order

    def confirm(self, order: DateOrder) -> None:
        """Raise if the dates plainly have another order than the one that was chosen for them."""
        misfits = [day for day in self._examples if order not in day_readings(day)]
        if misfits and not any(list(day_readings(day)) == [order] for day in self._examples):
            raise FormatError(f"The date {misfits[0]!r} cannot be read {ORDERS[order]}. Choose another date order.")

    def contradiction(self, order: DateOrder) -> "DateOrderError":
        misfit = next((day for day in self._examples if order not in day_readings(day)), "")
        return DateOrderError(f"Some dates are {ORDERS[order]}, but {misfit!r} is not")


def _is_customary(order: DateOrder, day: str) -> bool:
    """Dots go with day first, and a two-digit year leads only with hyphens. Any order can still be asked for."""
    if len(day_readings(day)) == 1:
        return True
    return order == "dmy" if "." in day else order != "ymd" or "-" in day


class DateOrderError(FormatError):
    def __init__(self, finding: str) -> None:
        super().__init__(
            f"{finding}, and the file does not settle it. Choose the date order (--date-order dmy or mdy), "
            "or write dates as 2024-01-31."
        )


def date_order(texts: Iterable[str], given: DateOrder | None = None) -> DateOrder:
    """The order that fits a file's dates."""
    vote = OrderVote()
    vote.add(split_time(text)[0] for text in texts)
    if given:
        vote.confirm(given)
    return given or vote.result()


def not_a_time(text: str) -> str:
    return f"{text[:40]!r} is not a valid date and time." if text else "The time is missing."


def wall_time(text: str, order: DateOrder, zone: tzinfo = UTC) -> tuple[datetime, int | None]:
    """The time as written, and its offset from UTC in microseconds if the text gives one."""
    day_text, clock_text = split_time(text)
    day, clock = day_readings(day_text).get(order), parse_clock(clock_text, zone)
    if day is None or clock is None:
        raise ValueError(not_a_time(text))
    return to_datetime(day[0] + clock[0]), day[1] if clock[1] is None else clock[1]


def parse_time(text: str, order: DateOrder, zone: tzinfo = UTC) -> datetime:
    """One moment, in UTC. A time in the repeated autumn hour is taken as the earlier of the two."""
    if _AS_MACHINES_WRITE.fullmatch(text):
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(text).astimezone(UTC)
    wall, offset = wall_time(text, order, zone)
    return wall.replace(tzinfo=zone).astimezone(UTC) if offset is None else wall - timedelta(microseconds=offset)


def parse_date(text: str, order: DateOrder) -> date:
    return wall_time(text, order)[0].date()
