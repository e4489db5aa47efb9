"""A page's list of units as a spreadsheet: all its pages, in the order on screen."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.http import StreamingHttpResponse

from fleet.api.lists import CSV_TYPE, ROWS_AT_ONCE, csv_lines
from fleet.api.streaming import stream

Columns = Mapping[str, Callable[[Any], object]]

# For rows that have a `transformer` and its `condition`.
UNIT_COLUMNS: Columns = {
    "Transformer": lambda row: row.transformer.code,
    "Name": lambda row: row.transformer.name,
    "Substation": lambda row: row.transformer.substation and row.transformer.substation.name,
    "Region": lambda row: row.transformer.substation and row.transformer.substation.region,
    "Simulated": lambda row: "yes" * row.transformer.simulated,
    "Now": lambda row: row.condition.status.label,
    "Criticality": lambda row: row.transformer.get_criticality_display(),
    "Year built": lambda row: row.transformer.year_built,
    "Rating (MVA)": lambda row: row.transformer.rated_mva,
    "Customers served": lambda row: row.transformer.customers,
}
# For those that also have its `health`.
HEALTH_COLUMNS: Columns = {
    "Score": lambda row: row.health.score,
    "Band": lambda row: str(row.health),
    "Failure a year (%)": lambda row: row.health.failure_percent and round(row.health.failure_percent, 2),
    "Risk": lambda row: row.health.risk,
    "Score in 5 years": lambda row: row.health.forecast_score,
    "Main driver": lambda row: row.health.drivers[0]["label"] if row.health.drivers else "",
}


def export(
    filename: str, columns: Columns, listed: Sequence[Any], rows_of: Callable[[Sequence[Any]], Iterable[Any]]
) -> StreamingHttpResponse:
    """`rows_of` loads the rows for a part of the list."""

    def parts() -> Iterator[bytes]:
        yield codecs.BOM_UTF8 + csv_lines([columns])  # by which Excel knows the encoding
        for start in range(0, len(listed), ROWS_AT_ONCE):
            rows = rows_of(listed[start : start + ROWS_AT_ONCE])
            yield csv_lines([cell(row) for cell in columns.values()] for row in rows)

    return stream(parts(), CSV_TYPE, filename)
