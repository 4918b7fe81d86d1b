"""Audacity's label files and CSV. A spreadsheet can turn either into the other."""

import csv
import io
import re
from collections.abc import Iterator

from vad.core.errors import VadError
from vad.offline.labels.columns import (
    FORMULA_STARTS,
    Columns,
    name_unnamed_regions,
    seconds,
    uses_decimal_comma,
)
from vad.offline.labels.model import Interval, Labels, on_line

CSV_HEADER = "file,start,end,label\n"
DELIMITERS = "\t;|, "  # the later ones also occur inside numbers and headings
AUDACITY_COLUMNS = Columns(["start", "end", "label"])
SKIPPED_ROWS = ("#", "\\")  # comments, and Audacity's second line for a range of frequencies


def write_audacity(labels: Labels) -> str:
    return "".join(f"{at.start:.3f}\t{at.end:.3f}\t{tier}\n" for at, tier in labels.in_order())


def write_csv(labels: Labels) -> str:
    name = f"'{labels.name}" if labels.name.startswith(FORMULA_STARTS) else labels.name
    if re.search(r'[,;"\t\r\n]', name):
        name = '"' + name.replace('"', '""') + '"'
    return "".join(f"{name},{at.start:.3f},{at.end:.3f},{tier}\n" for at, tier in labels.in_order())


def read(text: str) -> list[Interval]:
    lines = text.split("\n")
    if not any(line.strip() and not line.lstrip().startswith("#") for line in lines):
        return []
    first, delimiter, columns = _layout(lines)
    rows = list(_rows(lines, first, delimiter))
    decimal_comma = uses_decimal_comma(" ".join(cell for _, cells in rows for cell in cells))
    intervals = []
    for number, cells in rows:
        if columns is AUDACITY_COLUMNS:
            cells = [*cells[:2], " ".join(cells[2:])]
        with on_line(number):
            intervals.append(columns.interval(cells, decimal_comma))
    return name_unnamed_regions(intervals)


def _layout(lines: list[str]) -> tuple[int, str, Columns]:
    """Return the index of the first line of data, the delimiter and the columns."""
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            _, cells = next(_rows([line.lstrip("# ")], 0, delimiter, strict=False), (0, []))
            if (columns := Columns(cells)).has_times and (delimiter != " " or len(cells) <= 4):
                return index + 1, delimiter, columns
            if len(cells) >= 2 and all(map(_is_time, cells[:2])) and not line.startswith("#"):
                _require_no_lost_row(lines[:index])
                return index, delimiter, AUDACITY_COLUMNS
    raise VadError("holds no labels: no row starts with two times, no header names start and end")


def _require_no_lost_row(above: list[str]) -> None:
    """Refuse to take for a title what may be a damaged first row, or an unknown header."""
    for number, line in enumerate(above, start=1):
        if re.match(r'[\s"]*[\d.,]*\d[^\t;]*[\t;]|\s*\d+[.,]\d', line):
            raise VadError(f"line {number}: {line.strip()!r} does not start with two times")


def _rows(
    lines: list[str], first: int, delimiter: str, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that holds something, with its line number."""
    # Audacity quotes nothing, so a quote in one of its labels must not swallow the next lines.
    quoted = delimiter not in "\t " or all(line.count('"') % 2 == 0 for line in lines)
    reader = csv.reader(
        io.StringIO("\n".join(line.strip(" ") for line in lines[first:])),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=strict and delimiter not in "\t ",
    )
    try:
        for cells in reader:
            if "".join(cells).strip() and not _is_skipped(cells):
                yield first + reader.line_num, cells
    except csv.Error as error:
        raise VadError(f"line {first + reader.line_num}: not valid CSV: {error}") from None


def _is_skipped(cells: list[str]) -> bool:
    is_file_name = re.fullmatch(r".+\.[a-z]\w{1,4}", cells[0], re.IGNORECASE) and len(cells) >= 3
    return cells[0].startswith(SKIPPED_ROWS) and not is_file_name


def _is_time(cell: str) -> bool:
    try:
        seconds(cell, decimal_comma=True)
    except VadError:
        return False
    return True
