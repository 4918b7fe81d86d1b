"""Which character separates a table's cells.

`csv.Sniffer` is misled by titles and by decimal commas, so this asks which one yields numbers.
"""

import csv
from collections import Counter
from collections.abc import Iterable
from typing import Any

from clustering.tables.numbers import is_number

DELIMITERS = ",;\t|"  # the first wins a tie
SAMPLE_LINES = 60


def reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_delimiter(lines: list[str]) -> str:
    sample = [line for line in lines[: 10 * SAMPLE_LINES] if line.strip()][:SAMPLE_LINES]
    rows = {delimiter: list(reader(sample, delimiter)) for delimiter in DELIMITERS + " "}
    best = max(DELIMITERS, key=lambda delimiter: _merit(rows[delimiter]))
    # Spaces also occur within cells, so they count only where nothing else explains the lines.
    is_all_numbers = len(last := rows[" "][-1]) > 1 and all(map(is_number, last))
    is_unexplained = _usual_width(rows[best]) == 1 or is_all_numbers
    return " " if is_unexplained and _merit(rows[" "]) > _merit(rows[best]) else best


def _merit(rows: list[list[str]]) -> tuple[int, bool]:
    """Return how many digits lie in cells that are numbers, and whether a header fits them."""
    digits = sum(sum(map(str.isdigit, cell)) for row in rows for cell in row if is_number(cell))
    width = _usual_width(rows)
    return digits, any(len(row) == width and not any(map(is_number, row)) for row in rows)


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]
