"""Errors that are the user's to fix. Each message is one line that names the cause."""


class VadError(Exception):
    """Base of every error that this package raises on purpose."""


class ConfigError(VadError, ValueError):
    """A setting is unknown, out of range or unreadable."""


class AudioError(VadError, ValueError):
    """Audio cannot be read or used."""
