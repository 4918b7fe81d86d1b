"""Optional dependencies."""

from importlib.util import find_spec

from vad.core.errors import VadError


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise VadError(f"this needs {module}; install it with: pip install 'gmm-vad[{extra}]'")
