"""Text files as people save them."""

from pathlib import Path

from vad.core.errors import VadError


def read_text(path: Path) -> str:
    """Return a file's text, whatever its encoding."""
    from charset_normalizer import from_path

    match = from_path(path).best()
    if match is None:
        raise VadError(f"{path}: not a text file")
    return str(match)
