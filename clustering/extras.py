"""Optional dependencies."""

from importlib.util import find_spec

from clustering.errors import MissingExtraError


def require_plot_extra(module: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(
            "pictures need the plot extra; install it with: pip install 'gmm-vad[plot]'"
        )
