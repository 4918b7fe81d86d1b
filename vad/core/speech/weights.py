"""Weights files: NumPy archives of float32 arrays, with no pickle."""

import contextlib
import functools
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from vad.core.errors import ConfigError
from vad.core.jit import new_record
from vad.core.speech.matrix import MEMORY_RANGE, RANGE, packed
from vad.core.speech.network import LAYERS, WEIGHTS
from vad.core.speech.shape import VERSION, VIEWS
from vad.core.timing import MOST_OUTPUTS

BUNDLED = Path(__file__).with_name("weights.npz")
LARGEST_FILE = 16 << 20  # bytes, unpacked; a hundred times what fits
LARGEST_WEIGHT = 1000

_held: ContextVar[tuple[str | Path | None, np.ndarray] | None] = ContextVar("held", default=None)


@contextlib.contextmanager
def weights_held(path: str | Path | None) -> Iterator[None]:
    """Read weights now, and use them in this thread even if their file is moved or changed."""
    token = _held.set((path, load_weights(path)))
    try:
        yield
    finally:
        _held.reset(token)


def load_weights(path: str | Path | None) -> np.ndarray:
    """Return a file's weights, or the bundled ones. Detectors share them, and never write."""
    if (held := _held.get()) and held[0] == path:
        return held[1]
    if path is None:
        return _read(BUNDLED, 0)
    try:
        return _read(Path(path), Path(path).stat().st_mtime_ns)
    except OSError as error:
        raise ConfigError(f"weights {path}: {error.strerror}") from None
    except ConfigError as error:
        raise ConfigError(f"weights {path}: {error}") from None
    except zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError, RuntimeError:
        raise ConfigError(f"weights {path}: not a weights file (.npz), or a damaged one") from None


@functools.lru_cache(maxsize=8)
def _read(path: Path, _modified: int) -> np.ndarray:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
            raise ConfigError("far too large to be this network's")
        arrays = {  # each is read whole first, which checks it for damage
            Path(name).stem: np.lib.format.read_array(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }
    if arrays.get("version", np.array(0)).tolist() not in range(1, VERSION + 1):
        raise ConfigError(f"not weights of version 1 to {VERSION}, which this release reads")
    lags = arrays.get("lags", np.array([0])).ravel().tolist()  # the block that each output judges
    if not lags or lags != list(range(MOST_OUTPUTS))[: len(lags)]:
        raise ConfigError(f"lags must count up from 0 to {MOST_OUTPUTS - 1} at most, not {lags}")

    weights = new_record(WEIGHTS)
    weights["outputs"] = len(lags)
    for name in LAYERS:
        layer = weights[0][name]
        rows, columns, sums = 2 * len(layer["weights"]), len(layer["scales"]), len(layer["bias"])
        if name == "level":
            columns = sums = len(lags)
        matrix = _checked(arrays, f"{name}.weights", rows, columns)
        if name == "convolution1":  # the file's rows go band by band, the kernel's view by view
            matrix = np.concatenate([matrix[view::VIEWS] for view in range(VIEWS)])
        whole, scales = packed(matrix, MEMORY_RANGE if name in ("from_memory", "level") else RANGE)
        layer["weights"][:, : 2 * columns], layer["scales"][:columns] = whole, scales
        layer["bias"][:sums] = _checked(arrays, f"{name}.bias", sums)
    return weights


def _checked(arrays: dict[str, np.ndarray], name: str, *shape: int) -> np.ndarray:
    if name not in arrays or arrays[name].shape != shape:
        raise ConfigError(f"does not fit the network: needs {name} of shape {shape}")
    values = arrays[name].astype(float)
    if not (np.abs(values) < LARGEST_WEIGHT).all():
        raise ConfigError(f"{name} holds NaN or absurdly large values")
    return values
