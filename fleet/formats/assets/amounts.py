"""Costs and counts of customers, which come as £1,200,000, 1.2M, or 450 under a heading that says k€."""

import re

from fleet.formats.tabular.numbers import parse_number

AMOUNTS = ("replacement_cost", "failure_cost", "customers")

_CURRENCY = re.compile(r"[A-Z]{0,2}[$£€¥₹]|(?:USD|GBP|EUR|CHF|CAD|AUD|NZD|CNY|INR|JPY|ZAR|SEK|NOK|DKK|PLN)")
_SCALES = dict.fromkeys(("k", "000", "000s", "thousand", "thousands"), 1e3)
_SCALES |= dict.fromkeys(("m", "mn", "mio", "million", "millions"), 1e6)
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_amount(cell: str, heading: str, mark: str) -> int:
    """To the nearest whole one. Currencies are not converted: a site keeps all its costs in one."""
    number, word = re.fullmatch(r"(.*?)\s*([a-z]*)", _without_currency(cell[:100]).strip()).groups()  # type: ignore[union-attr]
    scale = _SCALES.get(word) if word else scale_in(heading)
    if scale == 1 and _GROUPED.fullmatch(number):  # nobody gives thousandths of a pound or of a customer
        number = re.sub("[.,]", "", number)
    if scale is None or not re.search(r"\d", number) or (amount := parse_number(number, mark)) is None:
        raise ValueError(f"{cell[:40]!r} is not an amount such as 1,200,000 or 1.2M.")
    return round(min(amount * scale, 1e18))


def scale_in(heading: str) -> float:
    return max((_SCALES.get(word, 1) for word in re.findall(r"[a-z0-9]+", _without_currency(heading))), default=1)


def _without_currency(text: str) -> str:
    return _CURRENCY.sub(" ", re.sub(r"(?<![A-Za-z])([KM])(?=[$£€¥₹])", r"\1 ", text)).lower()
