"""A check of a MAT-file's frame before SciPy sees it.

SciPy's compiled reader trusts the types and sizes in a file: a damaged one can crash the process or
claim all memory. The layout is that of MathWorks' "MAT-File Format", level 5.
"""

import itertools
import math
import struct
import zlib
from collections.abc import Callable, Iterator

from rlwm.errors import InputError
from rlwm.reading._limits import MAX_DEPTH, Allowance

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_NUMBER_TYPES = frozenset([1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18])
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX = 0x800
_MAX_DIMENSIONS = 32
_MOST_PLAIN = 7


def check_structure(name: str, content: bytes, allowance: Allowance) -> None:
    """Raise `ValueError` or `struct.error` unless every element is what its place calls for."""
    order = {b"IM": "<", b"MI": ">"}.get(content[_HEADER_BYTES - 2 : _HEADER_BYTES])
    if order is None or 0 in content[:4] or content.startswith(b"MATLAB 7.3"):
        raise InputError(
            f"{name} is not a MAT-file of version 5 to 7. In Matlab, save it with the option -v7."
        )
    n_arrays, n_inflated = itertools.count(1), 0

    def count_array() -> None:
        allowance.check(name, next(n_arrays), allowance.limits.arrays, "arrays")

    for kind, data in _elements(memoryview(content)[_HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            inflated = zlib.decompressobj().decompress(data, allowance.limits.unpacked + 1)
            n_inflated += len(inflated)
            allowance.spend(name, len(inflated), at_once=n_inflated)
            [(kind, data)] = _elements(memoryview(inflated), order)
        _require(kind == _MATRIX)
        _check_matrix(data, order, count_array, depth=0)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("it is damaged")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:
            _require(kind >> 16 <= 4 and kind & 0xFFFF in _NUMBER_TYPES)
            yield kind & 0xFFFF, data[start + 4 : start + 4 + (kind >> 16)]
            start += 8
        else:
            _require(start + 8 + size <= len(data))
            yield kind, data[start + 8 : start + 8 + size]
            start += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check_matrix(data: memoryview, order: str, count: Callable[[], None], depth: int) -> None:
    count()
    if not data:
        return
    _require(depth <= MAX_DEPTH)
    rest = _elements(data, order)
    elements = list(itertools.islice(rest, _MOST_PLAIN))
    _require(struct.unpack_from(f"{order}II", data) == (6, 8))
    [flags] = struct.unpack_from(f"{order}I", elements[0][1])
    kind = flags & 0xFF
    if kind == _OPAQUE:
        n_plain, n_matrices = 4, 1
    else:
        _require(len(elements[1][1]) <= 4 * _MAX_DIMENSIONS)
        shape = struct.unpack(f"{order}{len(elements[1][1]) // 4}i", elements[1][1])
        size = math.prod(shape)
        _require(len(shape) >= 2 and min(shape) >= 0)
        _require(kind == _SPARSE or math.prod(max(n, 1) for n in shape) <= len(data) + 10_000)
        n_plain, n_matrices = _parts(kind, size, bool(flags & _COMPLEX), elements, order)
    _require(len(elements) >= n_plain)
    _require(all(part in _NUMBER_TYPES for part, _ in elements[:n_plain]))
    for part, inner in itertools.chain(elements[n_plain:], rest):
        _require(part == _MATRIX)
        _check_matrix(inner, order, count, depth + 1)
        n_matrices -= 1
    _require(n_matrices == 0)


def _parts(
    kind: int, size: int, is_complex: bool, elements: list[tuple[int, memoryview]], order: str
) -> tuple[int, int]:
    """How many plain elements a matrix of this class has, and how many matrices follow them."""
    if kind in (_STRUCT, _OBJECT):
        n_plain = 5 if kind == _STRUCT else 6
        [name_length] = struct.unpack(f"{order}i", elements[n_plain - 2][1])
        _require(name_length > 0)
        return n_plain, size * (len(elements[n_plain - 1][1]) // name_length)
    _require(_CELL <= kind <= _FUNCTION)
    others = {_CELL: (3, size), _FUNCTION: (3, 1), _CHAR: (4, 0), _SPARSE: (6 + is_complex, 0)}
    return others.get(kind, (4 + is_complex, 0))
