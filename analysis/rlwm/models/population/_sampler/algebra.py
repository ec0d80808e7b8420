"""Small matrices and vectors whose every entry is a row of lanes, one for each chain."""

from rlwm.models._engine.layout import Floats
from rlwm.models._engine.simd import Lanes, helper, inlined, load, spread, sqrt, store


@helper
def cholesky(matrix: Floats) -> None:
    """Turn the lower triangle into its Cholesky factor, stored with its diagonal inverted."""
    k = len(matrix)
    for i in range(k):
        for j in range(i + 1):
            entry = load(matrix, i * k + j)
            for m in range(j):
                entry -= load(matrix, i * k + m) * load(matrix, j * k + m)
            entry = entry * load(matrix, j * k + j) if j < i else 1.0 / sqrt(entry)
            store(matrix, i * k + j, entry)


@helper
def solve(chol: Floats, vector: Floats) -> None:
    """Solve chol · x = vector, in place."""
    k = len(vector)
    for i in range(k):
        entry = load(vector, i)
        for j in range(i):
            entry -= load(chol, i * k + j) * load(vector, j)
        store(vector, i, entry * load(chol, i * k + i))


@helper
def solve_transposed(chol: Floats, vector: Floats) -> None:
    k = len(vector)
    for i in range(k - 1, -1, -1):
        entry = load(vector, i)
        for j in range(k - 1, i, -1):
            entry -= load(chol, j * k + i) * load(vector, j)
        store(vector, i, entry * load(chol, i * k + i))


@helper
def times_transposed(chol: Floats, vector: Floats) -> None:
    k = len(vector)
    for i in range(k):
        entry = load(vector, i) / load(chol, i * k + i)
        for j in range(i + 1, k):
            entry += load(chol, j * k + i) * load(vector, j)
        store(vector, i, entry)


@inlined
def dot(left: Floats, right: Floats) -> Lanes:
    total = spread(0.0)
    for j in range(len(left)):
        total += load(left, j) * load(right, j)
    return total


@inlined
def add(to: Floats, factor: Lanes, vector: Floats) -> None:
    for j in range(len(to)):
        store(to, j, load(to, j) + factor * load(vector, j))


@inlined
def copy(to: Floats, factor: Lanes, vector: Floats) -> None:
    for j in range(len(to)):
        store(to, j, factor * load(vector, j))


@inlined
def clear(vector: Floats) -> None:
    for j in range(len(vector)):
        store(vector, j, spread(0.0))
