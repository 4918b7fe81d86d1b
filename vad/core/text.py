"""Text files as people save them."""

import re
from math import inf
from pathlib import Path

from vad.core.errors import VadError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read_text(path: Path) -> str:
    """Return a file's text with plain newlines."""
    from charset_normalizer import from_path

    # These options make it go by what decodes, and not by what looks like prose. Labels never do,
    # so a valid UTF-8 "é" among numbers would be taken for Chinese.
    match = from_path(path, cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=inf).best()
    if match is None or "\0" in str(match):
        raise VadError(f"{path}: not a text file; save it as UTF-8 text")
    return re.sub(r"\r+\n?", "\n", str(match))


def printable(text: str) -> str:
    """Escape what would break a line or command a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
