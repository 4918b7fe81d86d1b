"""Text files as people save them."""

import re
from pathlib import Path

from vad.core.errors import VadError


def read_text(path: Path) -> str:
    """Return a file's text with plain newlines, whatever its encoding."""
    from charset_normalizer import from_path

    match = from_path(path).best()
    if match is None:
        raise VadError(f"{path}: not a text file")
    return re.sub(r"\r+\n?", "\n", str(match))


def printable(text: str) -> str:
    """Escape what would break a line or command a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
