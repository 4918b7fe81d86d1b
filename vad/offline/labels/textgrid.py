"""Praat's TextGrid.

Its long and short forms are the same sequence of strings and numbers; to Praat, the words between
them are comments. praatio is not used because it reads a truncated file as a short one.
"""

import re

from vad.core.errors import VadError
from vad.core.events import Segment
from vad.offline.labels.model import Interval, Labels, on_line

VALUE = re.compile(r'"((?:[^"]|"")*)"|!.*|(?<![^\s=])([-+.]?\d\S*)')


def write(labels: Labels) -> str:
    end = max([labels.duration, *(at.end for at, _ in labels.in_order())])
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += ["xmin = 0", f"xmax = {end}", "tiers? <exists>", f"size = {len(labels.tiers)}"]
    lines += ["item []:"]
    for tier_number, (name, segments) in enumerate(labels.tiers.items(), start=1):
        intervals = _with_pauses(segments, end)
        lines += [
            f"    item [{tier_number}]:",
            '        class = "IntervalTier"',
            f"        name = {_quoted(name)}",
            "        xmin = 0",
            f"        xmax = {end}",
            f"        intervals: size = {len(intervals)}",
        ]
        for number, (start, stop, text) in enumerate(intervals, start=1):
            lines += [
                f"        intervals [{number}]:",
                f"            xmin = {start}",
                f"            xmax = {stop}",
                f"            text = {_quoted(text)}",
            ]
    return "\n".join(lines) + "\n"


def read(text: str) -> list[Interval]:
    if not re.match(r'\s*File\s+type\s*=\s*"ooTextFile', text) or '"TextGrid"' not in text[:200]:
        raise VadError("not a TextGrid in text form; in Praat, use 'Save as text file'")
    values = _Values(text)
    intervals = []
    _kind, _class, _start, _end = values.string(), values.string(), values.number(), values.number()
    for _ in range(0 if "<absent>" in text[:200] else values.count()):
        kind, tier, _start, _end = (
            values.string(),
            values.string(),
            values.number(),
            values.number(),
        )
        for _ in range(values.count()):
            start = values.number()
            end = values.number() if kind == "IntervalTier" else start
            label = values.string().strip()
            with on_line(values.line):
                intervals.append(Interval(start, end, label, tier))
    values.require_end()
    return intervals


def _with_pauses(segments: list[Segment], end: float) -> list[tuple[float, float, str]]:
    edges = [0.0, *(edge for at in segments for edge in (at.start, at.end)), end]
    return [
        (edges[index], edges[index + 1], "speech" if index % 2 else "")
        for index in range(len(edges) - 1)
        if edges[index] < edges[index + 1]
    ]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


class _Values:
    """The strings and numbers of a file, taken one by one."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = (match for match in VALUE.finditer(text) if match.lastindex)
        self._position = 0
        self.line = 1

    def string(self) -> str:
        match = self._next()
        if match[1] is None:
            raise VadError(f"line {self.line}: expected text in quotes, not {match[0]}")
        return match[1].replace('""', '"')

    def number(self) -> float:
        value = self._next()[0]
        try:
            return float(value)
        except ValueError:
            raise VadError(f"line {self.line}: expected a number, not {value[:40]}") from None

    def count(self) -> int:
        if not (count := self.number()).is_integer():
            raise VadError(f"line {self.line}: expected a count, not {count}")
        return int(count)

    def require_end(self) -> None:
        if next(self._matches, None):
            raise VadError(f"goes on after line {self.line}, where its sizes say that it ends")

    def _next(self) -> re.Match[str]:
        match = next(self._matches, None)
        if match is None:
            raise VadError(f"cut short after line {self.line}")
        self.line += self._text.count("\n", self._position, match.start())
        self._position = match.start()
        return match
