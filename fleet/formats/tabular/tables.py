"""A CSV, TSV, XLSX, XLS or ODS file as a header and blocks of text cells, each row with its true line number."""

import copy
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import IO, TypeAlias

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from fleet.formats.records import FormatError, Refusal
from fleet.formats.tabular import workbooks
from fleet.formats.tabular.delimited import split_records
from fleet.formats.tabular.header_rows import MAX_COLUMNS, Known, find_header

Source: TypeAlias = bytes | IO[bytes]

BLOCK_CHARS = 1_000_000  # larger blocks were no faster, and cost memory
MAX_LINE_CHARS = 1_000_000
HEADER_WITHIN_ROWS = 100

_SEPARATORS = ",;\t|"
# Numbers tell no language. Left free to choose, the detector takes a Windows file's °C for Thai or Chinese.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1250",
    "cp1251",
    "gb18030",
)
_ACCENTED_WORD = re.compile(rb"[@-~]{0,30}[\0\x80-\xff][@-~\0\x80-\xff]*")  # and English headings mislead it
_SAMPLE_BYTES = 1_000_000
_UNICODE = tuple(name for name in _ENCODINGS if name.startswith("utf"))
_TOO_LONG = f"A line is longer than {MAX_LINE_CHARS:,} characters, so the file is not a table."


@dataclass(frozen=True)
class Block:
    """Rows that are not blank, as one array of trimmed text for each heading."""

    lines: NDArray[np.int32]
    columns: list[pa.StringArray]
    refused: list[Refusal] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        cells = zip(*(column.to_pylist() for column in self.columns), strict=True)
        return zip(self.lines.tolist(), map(list, cells), strict=True)

    def take(self, rows: NDArray[np.intp]) -> "Block":
        return Block(self.lines[rows], [column.take(rows) for column in self.columns])

    @staticmethod
    def join(blocks: list["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        return Block(
            np.concatenate([block.lines for block in blocks]),
            [pa.concat_arrays(parts) for parts in zip(*(block.columns for block in blocks), strict=True)],
            [refusal for block in blocks for refusal in block.refused],
        )


class _Borrowed(io.TextIOWrapper):
    """A view of a file as text, which leaves the file open for other views."""

    def __init__(self, file: IO[bytes], encoding: str, keep_alive: object = None) -> None:
        super().__init__(file, encoding, errors="replace")
        self.file, self._keep_alive = file, keep_alive

    def close(self) -> None:
        pass


class Table:
    """A text file or one sheet. It can be read any number of times, also while a reading is under way."""

    def __init__(self, text: _Borrowed, sheet: str, known: Known | None, hides_percent: bool = False) -> None:
        self.sheet, self.hides_percent = sheet, hides_percent
        self._text = text
        self._first: Block | None = None  # kept when it is the only one, since small files are looked at repeatedly
        self.size = text.file.seek(0, io.SEEK_END)
        text.seek(0)
        head = _head(text)
        choices = [mark for mark in _SEPARATORS if not sheet and any(mark in line for line in head)] or [","]
        found = max((find_header(head, mark, known) for mark in choices), key=lambda header: header.score)
        self.header, self._separator, self._body_starts = found.cells, found.separator, found.lines_used
        self.title = "".join(head[: max(found.line - 1, 0)])  # the lines above the header
        self.header_line = found.row if sheet else found.line
        self._lines_before = found.rows_used if sheet else found.lines_used
        self.separator = "" if sheet else found.separator
        if len(self.header) > MAX_COLUMNS:
            raise FormatError(f"The table has more than {MAX_COLUMNS:,} columns.")
        # What the user calls each column, which is its number where it has no heading.
        self.names = [heading or f"column {index + 1}" for index, heading in enumerate(self.header)]
        self._width = len(self.header)
        self._columns: list[int] | None = None

    def part(self, columns: list[int]) -> "Table":
        """Some of the columns as a table of their own."""
        part = copy.copy(self)
        part.header, part.names = ([cells[index] for index in columns] for cells in (self.header, self.names))
        part._columns = columns
        return part

    @property
    def position(self) -> int:
        """How many of its `size` bytes have been read."""
        return self._text.file.tell()

    def blocks(self) -> Iterator[Block]:
        """At least one block, which may be empty."""
        for block in self._blocks():
            if self._columns is None:
                yield block
            else:
                own = _without_blank_rows(Block(block.lines, [block.columns[index] for index in self._columns]))
                yield Block(own.lines, own.columns, block.refused if 0 in self._columns else [])

    def _blocks(self) -> Iterator[Block]:
        if self._first is not None:
            yield self._first
            return
        self._text.seek(0)
        for _ in range(self._body_starts):
            self._text.readline()
        before, chunk = self._lines_before, self._chunk()
        block, count = self._parse(chunk, before)
        if not (chunk := self._chunk()):
            self._first = block
        with ThreadPoolExecutor(1) as ahead:  # parses the next block while this one is used
            while chunk:
                before += count
                coming = ahead.submit(self._parse, chunk, before)
                chunk, place = self._chunk(), self._text.tell()
                yield block
                self._text.seek(place)
                block, count = coming.result()
        yield block

    def used_columns(self) -> list[int]:
        """Those with a heading, or with something in their first block."""
        columns = next(self.blocks()).columns
        return [index for index, heading in enumerate(self.header) if heading or any(columns[index].to_pylist())]

    def whole(self) -> Block:
        return Block.join(list(self.blocks()))

    def _chunk(self) -> str:
        """Whole lines, ending outside quotes unless a quote is never closed."""
        parts = [self._text.read(BLOCK_CHARS), _line(self._text)]
        quotes, extra = sum(part.count('"') for part in parts if '"' in part), 0
        while quotes % 2 and parts[-1] and extra < MAX_LINE_CHARS:
            parts.append(_line(self._text))
            quotes, extra = quotes + parts[-1].count('"'), extra + len(parts[-1])
        return "".join(part.replace("\0", "") if "\0" in part else part for part in parts)

    def _parse(self, chunk: str, before: int) -> tuple[Block, int]:
        """With the number of lines that it takes up."""
        return self._parse_regular(chunk, before) or self._parse_any(chunk, before)

    def _parse_regular(self, chunk: str, before: int) -> tuple[Block, int] | None:
        """The fast way, for text in which each line is one row of the header's width."""
        if '"' in chunk and chunk.count('"') % 2:
            return None
        names = [str(index) for index in range(self._width)]
        data = chunk.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if '"' in chunk and (' "' in chunk or len(table) != chunk.count("\n") + (not chunk.endswith("\n"))):
            return None
        columns = [_trimmed(column.chunk(0)) for column in table.combine_chunks().columns]  # which copies nothing
        block = Block(np.arange(before + 1, before + 1 + len(table), dtype=np.int32), columns)
        return _without_blank_rows(block), len(table)

    def _parse_any(self, chunk: str, before: int) -> tuple[Block, int]:
        width, count = self._width, 0
        text, was_full = io.StringIO(chunk).readlines(), False
        lines, rows, refused = [], [], []
        for index, (start, end, cells) in enumerate(split_records(text, self._separator)):
            line, count = (before + index + 1, index + 1) if self.sheet else (before + start + 1, end)
            if any(cells[width:]):
                refused.append(Refusal(line, "row", f"It has {len(cells)} cells, but the header has {width}."))
            elif end == len(text) and len(cells) < width and was_full and not chunk.endswith("\n"):
                refused.append(Refusal(line, "row", "The file ends in the middle of this row."))
            elif any(cells):
                was_full = len(cells) >= width
                lines.append(line)
                rows.append(cells[:width] + [""] * (width - len(cells)))
        columns = [pa.array([row[index] for row in rows], pa.string()) for index in range(width)]
        return Block(np.array(lines, dtype=np.int32), columns, refused), count


def read_tables(source: Source, known: Known | None = None) -> list[Table]:
    """Every table in a file. `known` tells a heading that the caller understands from a title or a note."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    file.seek(0)
    sample = file.read(_SAMPLE_BYTES)
    file.seek(0)
    if workbooks.is_workbook(sample):
        try:
            sheets = workbooks.sheets_as_csv(file)
        except workbooks.WorkbookError as error:
            raise FormatError(str(error)) from None
        tables = [Table(_Borrowed(text, "utf-8", file), name, known, hides) for name, text, hides in sheets]
    else:
        telling = sample[:20_000] if sample.isascii() else b" ".join(_ACCENTED_WORD.findall(sample))
        choices = _UNICODE if sample.isascii() else _ENCODINGS
        encoding = chardet.detect(telling, include_encodings=choices, max_bytes=_SAMPLE_BYTES)["encoding"]
        if encoding is None:
            raise FormatError("The file is neither text nor a workbook. Use CSV, TSV, XLSX, XLS or ODS.")
        tables = [Table(_Borrowed(file, encoding), "", known)]
    if not any(table.header for table in tables):
        raise FormatError("The file is empty.")
    return [table for table in tables if table.header]


def choose_sheet(tables: list[Table], name: str) -> list[Table]:
    """The sheet of that name, or every table if there is no name."""
    chosen = [table for table in tables if not name or table.sheet.casefold() == name.casefold()]
    if not chosen:
        raise FormatError(f"The file has no sheet named {name!r}.")
    return chosen


def _line(text: io.TextIOWrapper) -> str:
    line = text.readline(MAX_LINE_CHARS)
    if len(line) == MAX_LINE_CHARS:
        raise FormatError(_TOO_LONG)
    return line


def _head(text: io.TextIOWrapper) -> list[str]:
    """The lines that may hold the header: all up to the first few that hold data."""
    lines: list[str] = []
    data_lines = 0
    while len(lines) < HEADER_WITHIN_ROWS and data_lines < 10 and (line := _line(text)):
        lines.append(line.replace("\0", ""))
        data_lines += line[0].isdigit()
    return lines


def _trimmed(column: pa.StringArray) -> pa.StringArray:
    text = np.frombuffer(column.buffers()[2], np.int8)  # all that is not ASCII is negative
    return column if text.min(initial=127) > ord(" ") else pc.utf8_trim_whitespace(column)


def _without_blank_rows(block: Block) -> Block:
    blank = np.ones(len(block), dtype=bool)
    for column in block.columns:
        blank &= pc.binary_length(column).to_numpy() == 0
        if not blank.any():
            return block
    return block.take(np.flatnonzero(~blank))
