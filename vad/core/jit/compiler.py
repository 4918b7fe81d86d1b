"""From kernels to machine code. This and `instructions.py` are all that import numba."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from vad.core.jit.instructions import Array, Instructions
from vad.core.jit.loader import SYMBOL, ArrayType

_OPTIONS: dict[str, Any] = {
    # No "nnan" or "ninf": kernels look for NaN, and use infinity as "none yet".
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "error_model": "numpy",
    # Kernels allocate nothing, so they need neither numba's runtime nor its reference counts.
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "forceinline": True,
}

_WORD, _POINTER = cgutils.intp_t, cgutils.voidptr_t
_FAST_CALL = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _WORD])
# The start of a NumPy array in C: Python's header, data, number of dimensions and shape.
_NUMPY_ARRAY = ir.LiteralStructType(
    [
        ir.ArrayType(ir.IntType(8), object.__basicsize__),
        _POINTER,
        ir.IntType(32),
        _WORD.as_pointer(),
    ]
)
_DATA, _SHAPE = 1, 3


def as_kernel(function: Callable[..., Any]) -> Any:
    return numba.njit(**_OPTIONS)(function)


def as_intrinsic(write: Callable[..., None]) -> Any:
    def typed(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            values = cgutils.unpack_tuple(builder, arguments[0])
            arrays = (Array.of(context, builder, *each) for each in zip(kinds, values, strict=True))
            write(Instructions(context, builder), *arrays)

        return types.none(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(typed)


def type_of(function: Any) -> Any:
    cpu_target.typing_context.refresh()  # so that it knows the intrinsic that was just made
    return cpu_target.typing_context.resolve_value_type(function)


def machine_code(
    function: Callable[..., Any], argument_types: Sequence[ArrayType | type[int]]
) -> bytes:
    """Return an object file that holds `function`, and `SYMBOL`, through which Python calls it."""
    kinds = tuple(map(_numba_type, argument_types))
    with global_compiler_lock, _jit_enabled():
        dispatcher = as_kernel(function)
        dispatcher.compile(kinds)
        compiled = dispatcher.overloads[kinds]
        library = compiled.target_context.codegen().create_library(SYMBOL)
        module = library.create_ir_module(SYMBOL)
        _write_call_from_python(ir.Function(module, _FAST_CALL, SYMBOL), compiled)
        library.add_ir_module(module)
        library.add_linking_library(compiled.library)
        library.enable_object_caching()
        library.finalize()
        _, _, (object_file, _) = library.serialize_using_object_code()
    return object_file


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Set NUMBA_DISABLE_JIT aside. People set it for their own code; ours cannot run without."""
    was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = was_disabled  # type: ignore[attr-defined]


def _numba_type(kind: ArrayType | type[int]) -> Any:
    if not isinstance(kind, ArrayType):
        return types.int64
    return types.Array(numba.from_dtype(kind.dtype), kind.dimensions, "C", readonly=kind.readonly)


def _write_call_from_python(function: ir.Function, compiled: Any) -> None:
    """Unpack Python's arguments, run the kernel without the GIL, and return its result."""
    context, signature = compiled.target_context, compiled.signature
    builder = ir.IRBuilder(function.append_basic_block())
    python = context.get_python_api(builder)
    arguments = []
    for place, kind in enumerate(signature.args):
        given = builder.load(builder.gep(function.args[1], [_WORD(place)]))
        if isinstance(kind, types.Array):
            arguments.append(_unpacked_array(context, builder, kind, given))
        else:
            arguments.append(python.long_as_longlong(given))
    thread = python.save_thread()
    _, result = context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)
    python.restore_thread(thread)
    if signature.return_type == types.none:
        result = context.get_constant(types.int64, 0)
    else:
        result = context.cast(builder, result, signature.return_type, types.int64)
    builder.ret(python.long_from_longlong(result))


def _unpacked_array(context: Any, builder: Any, kind: Any, given: Any) -> Any:
    fields = builder.load(builder.bitcast(given, _NUMPY_ARRAY.as_pointer()))
    lengths = builder.extract_value(fields, _SHAPE)
    shape = [builder.load(builder.gep(lengths, [_WORD(axis)])) for axis in range(kind.ndim)]
    item_size = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [item_size]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(builder.extract_value(fields, _DATA), array.data.type)
    populate_array(array, data, shape, strides, item_size, meminfo=None)
    return array._getvalue()
