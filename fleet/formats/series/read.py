"""Series files, wide (a column for each channel) or long (time, tag, value), read into `Readings`."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from fleet.formats.compartments import compartment_of_file, compartment_of_table
from fleet.formats.options import Description, Options
from fleet.formats.records import FormatError, Readings, joined
from fleet.formats.series.layout import find_layout
from fleet.formats.series.roles import NoSeriesError, is_series_heading, role_of, side_by_side
from fleet.formats.series.table import SeriesTable
from fleet.formats.series.targets import Targets
from fleet.formats.series.time_column import TimeReader
from fleet.formats.tabular.dates import ORDERS
from fleet.formats.tabular.headers import split_unit
from fleet.formats.tabular.owners import in_title, owners
from fleet.formats.tabular.tables import Source, Table, choose_sheet, read_tables


class SeriesFile:
    """A file whose layout is understood. `description` is complete once `chunks` has run to its end."""

    def __init__(self, source: Source, options: Options) -> None:
        self.description = Description()
        self._options = options
        said = {name.casefold() for name in (*options.mapping, *options.tags)}
        tables = read_tables(source, lambda cell: cell.casefold() in said or is_series_heading(cell))
        self.tables = choose_sheet(tables, options.sheet)
        self._times = TimeReader(options.date_order, self._time_columns)
        self._parts = self._series()
        self._done = 0
        if not any(part.layout.is_long for part in self._parts):
            self._check_mapping()

    def chunks(self) -> Iterator[Readings]:
        """The readings, about a hundred thousand at a time. A fault found late still raises `FormatError`."""
        for index, part in enumerate(self._parts):
            self._done = index
            yield from part.chunks()
        self._times.finish()
        self._check_mapping()
        if self._times.order and self._times.order_matters:
            self.description.note(f"Dates were read {ORDERS[self._times.order]}.")

    @property
    def progress(self) -> float:
        sizes = [part.table.size for part in self._parts]
        return (sum(sizes[: self._done]) + self._parts[self._done].table.position) / sum(sizes)

    def _series(self) -> list[SeriesTable]:
        found, errors = [], []
        for table, owner in zip(self.tables, owners(self.tables, self._options.register), strict=True):
            options = replace(self._options, transformer=self._transformer_of(table, owner))
            within, title = compartment_of_table(table)
            gases_only = not title  # a tap changer's monitor also logs the tank's temperature and the load
            if gases_only:
                within, title = compartment_of_file(table, options.file_name, len(self.tables) == 1)
            targets, parts = Targets(options, "" if within == "main" else within, gases_only), side_by_side(table)
            if title:
                what = "Any gases" if gases_only else "The values"
                self.description.note(f"{what} under {title[:60]!r} were taken for the {within.replace('_', ' ')}'s.")
            if len(parts) > 1:
                targets.decide([name for part in parts for name in part.names[1:] if role_of(name) is None])
            try:
                layouts = [find_layout(part, targets) for part in parts]
            except NoSeriesError as error:
                errors.append(error)
                self.description.note(f"Sheet {table.sheet!r} was not used: it holds no series.")
                continue
            for part, layout in zip(parts, layouts, strict=True):
                found.append(SeriesTable(part, layout, targets, options, self._times, self.description))
            place = f"Sheet {table.sheet!r}" if table.sheet else "The table"
            if owner and owner == options.transformer:
                self.description.note(f"{place} was read as {owner}'s.")
            elif len(self.tables) > 1:
                self.description.note(f"{place} was read.")
        if not found:
            raise errors[0]
        return found

    def _transformer_of(self, table: Table, owner: str) -> str:
        """The file's word comes first. Only the name of a single sheet gives way to a transformer that is set up."""
        chosen, register = self._options.transformer, self._options.register
        gives_way = len(self.tables) == 1 and register.by_code(chosen) and not in_title(table, register)
        return chosen if gives_way or not owner else owner

    def _time_columns(self) -> Iterator[pa.StringArray]:
        for part in self._parts:
            yield from map(part.layout.times, part.table.blocks())

    def _check_mapping(self) -> None:
        names = [column.header for column in self.description.columns]
        present = {spelling.casefold() for name in names for spelling in (name, split_unit(name)[0])}
        for name in self._options.mapping:
            if name.strip().casefold() not in present:
                raise FormatError(f"The mapping names {name!r}, but the file has only: {', '.join(names)[:400]}.")


def read_series(source: Source, options: Options | None = None) -> tuple[Readings, Description]:
    """A whole file at once."""
    file = SeriesFile(source, options or Options())
    return joined(list(file.chunks())), file.description
