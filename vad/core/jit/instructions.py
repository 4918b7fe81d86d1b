"""What an intrinsic is written in: arithmetic on vectors, spelled as in NumPy.

An intrinsic runs once, while compiling, and each operation writes an LLVM instruction. It is for
work that must stay in registers, where numba's own loops would store every partial result.
"""

import functools
import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

Value = Any  # one of LLVM's, known only when the code runs

LANES = 16  # in the widest registers; LLVM splits a vector where they are narrower
_INT16, _INT32, _FLOAT = ir.IntType(16), ir.IntType(32), ir.FloatType()


class Array(NamedTuple):
    start: Value
    length: Value
    holds_floats: bool
    shape: tuple[int, ...]  # known only for a field of a structured array

    @classmethod
    def of(cls, context: Any, builder: Any, kind: Any, value: Value) -> Array:
        array = context.make_array(kind)(context, builder, value)
        length, holds_floats = builder.extract_value(array.shape, 0), kind.dtype == types.float32
        return cls(array.data, length, holds_floats, getattr(kind, "shape", ()))


class Vector:
    """Floats, which can be added to, taken from and multiplied by vectors, arrays and numbers."""

    def __init__(self, builder: Any, value: Value) -> None:
        self._builder, self.value = builder, value

    def __len__(self) -> int:
        return self.value.type.count

    def __getitem__(self, lanes: slice | Sequence[int]) -> Vector:
        return self.mixed_with(self, range(len(self))[lanes] if isinstance(lanes, slice) else lanes)

    def __add__(self, other: Any) -> Vector:
        return self._combined(self._builder.fadd, other)

    def __sub__(self, other: Any) -> Vector:
        return self._combined(self._builder.fsub, other)

    def __mul__(self, other: Any) -> Vector:
        return self._combined(self._builder.fmul, other)

    def mixed_with(self, other: Vector, lanes: Sequence[int]) -> Vector:
        """Pick lanes from this vector followed by another of its length."""
        mask = ir.VectorType(_INT32, len(lanes))(list(lanes))
        return Vector(self._builder, self._builder.shuffle_vector(self.value, other.value, mask))

    def sum(self) -> Vector:
        """Return a vector of one lane. The length must be a power of two."""
        half = len(self) // 2
        return (self[:half] + self[half:]).sum() if half else self

    def clipped(self, lowest: float, highest: float) -> Vector:
        builder, value = self._builder, self.value
        for within, bound in ((">", lowest), ("<", highest)):
            bounds = value.type([bound] * len(self))
            value = builder.select(builder.fcmp_ordered(within, value, bounds), value, bounds)
        return Vector(builder, value)

    def _combined(self, instruction: Any, other: Any) -> Vector:
        if isinstance(other, Vector):
            value = (other if len(other) == len(self) else other[[0] * len(self)]).value
        else:
            value = self.value.type(np.broadcast_to(np.float32(other), len(self)).tolist())
        return Vector(self._builder, instruction(self.value, value, flags=["contract", "nsz"]))


class Instructions:
    lanes = LANES

    def __init__(self, context: Any, builder: Any) -> None:
        self._builder = builder
        *_, features = context.codegen().magic_tuple()
        # Running sums: enough to keep the multipliers busy, and few enough to fit the registers.
        self.most_sums = 16 if "+avx512f" in features else 4

    @contextmanager
    def loop(self, stop: int | Value, step: int = 1) -> Iterator[Value]:
        bounds = map(_index, (0, stop, step))
        with cgutils.for_range_slice(self._builder, *bounds) as (index, _):
            yield index

    @contextmanager
    def loop_over_nonzero_pairs(self, array: Array) -> Iterator[Value]:
        """Yield the number of each pair of 16-bit integers that is not two zeros, of 64 at most."""
        builder, count = self._builder, array.shape[0] // 2
        pairs = self._load(array, 0, _INT32, count)
        bits = builder.bitcast(
            builder.icmp_signed("!=", pairs, pairs.type(None)), ir.IntType(count)
        )
        left = cgutils.alloca_once_value(builder, builder.zext(bits, cgutils.intp_t))
        with self.loop(builder.ctpop(builder.load(left))):
            bits = builder.load(left)
            builder.store(builder.and_(bits, builder.sub(bits, _index(1))), left)  # less the lowest
            yield builder.cttz(bits, cgutils.true_bit)

    def skip(self, array: Array, count: Value, size: int = 1) -> Array:
        """Return an array without its first `count` runs of `size` elements."""
        offset = self._builder.mul(count, _index(size))
        return array._replace(start=self._builder.gep(array.start, [offset]))

    def load(self, array: Array, position: int, count: int = LANES) -> Vector:
        return Vector(self._builder, self._load(array, position, _FLOAT, count))

    def prefetch(self, array: Array, position: int) -> None:
        """Begin to fetch an element into the cache. It may lie beyond the array's end."""
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(self._builder.module, kind, "llvm.prefetch.p0")
        for_reading, into_nearest, as_data = map(_INT32, (0, 3, 1))
        address = self._address(array, position, ir.IntType(8))
        self._builder.call(function, [address, for_reading, into_nearest, as_data])

    def store(self, vector: Vector, array: Array, position: int) -> None:
        self._builder.store(vector.value, self._address(array, position, vector.value.type), 2)

    def store_whole_parts(self, vector: Vector, array: Array, position: int) -> None:
        """Store floats as 16-bit integers, into which they must fit."""
        whole = self._builder.fptosi(vector.value, ir.VectorType(_INT16, len(vector)))
        self.store(Vector(self._builder, whole), array, position)

    def new_sum(self, kind: type[int] | type[float]) -> Value:
        """Return a vector of running sums, which a loop can add to."""
        zeros = ir.VectorType(_FLOAT if kind is float else _INT32, LANES)(None)
        return cgutils.alloca_once_value(self._builder, zeros)

    def add(self, running_sum: Value, vector: Vector) -> None:
        self._builder.store((vector + self.total([running_sum])).value, running_sum)

    def add_pair_products(
        self, running_sum: Value, pair: tuple[Array, int], pairs: tuple[Array, int]
    ) -> None:
        """Add to each lane the dot product of one pair of 16-bit integers with that lane's pair.

        Each is given by an array and a position. On x86, LLVM makes one or two instructions of it.
        """
        builder = self._builder
        halves, wide = (ir.VectorType(kind, 2 * LANES) for kind in (_INT16, _INT32))
        in_every_lane = Vector(builder, self._load(*pair, _INT32, 1))[[0] * LANES].value
        left, right = builder.bitcast(in_every_lane, halves), self._load(*pairs, _INT16, 2 * LANES)
        products = Vector(builder, builder.mul(builder.sext(left, wide), builder.sext(right, wide)))
        both = builder.add(products[0::2].value, products[1::2].value)
        builder.store(builder.add(builder.load(running_sum), both), running_sum)

    def total(self, running_sums: Iterable[Value]) -> Vector:
        """Return the lane-wise total of running sums, as floats."""
        builder = self._builder
        values = [*map(builder.load, running_sums)]
        if values[0].type.element == _FLOAT:
            return functools.reduce(operator.add, (Vector(builder, value) for value in values))
        whole = functools.reduce(builder.add, values)
        return Vector(builder, builder.sitofp(whole, ir.VectorType(_FLOAT, LANES)))

    def _load(self, array: Array, position: int, element: Any, count: int) -> Value:
        address = self._address(array, position, ir.VectorType(element, count))
        return self._builder.load(address, align=2)

    def _address(self, array: Array, position: int, kind: Any) -> Value:
        element = self._builder.gep(array.start, [_index(position)])
        return self._builder.bitcast(element, kind.as_pointer())


def _index(number: int | Value) -> Value:
    return cgutils.intp_t(number) if isinstance(number, int) else number
