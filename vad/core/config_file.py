"""Reading one table of a TOML config file."""

import tomllib
from pathlib import Path
from typing import Any

from vad.core.errors import ConfigError
from vad.core.settings import checked_values, require_known
from vad.core.text import read_text

TABLES = ("detector", "serve")


def read_table(path: Path, table: str, settings: type) -> dict[str, Any]:
    """Return the values under `[table]`, checked against the dataclass `settings`."""
    try:
        document = tomllib.loads(read_text(path))
        for name, content in document.items():
            if not isinstance(content, dict):
                raise ConfigError(f"{name!r} must stand under [detector] or [serve]")
            require_known(name, TABLES, "table")
        return checked_values(settings, document.get(table, {}))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
