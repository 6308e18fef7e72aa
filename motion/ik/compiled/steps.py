"""Two ways from the normal equations H·x = g to a step x. Only H's lower triangle is filled."""

import math

import numpy as np

from .jit import inner

MAX_TURN = math.pi / 4
"""Of one DOF in one step."""


@inner
def damped(
    dofs: np.ndarray,
    hessian: np.ndarray,
    gradient: np.ndarray,
    damping: float,
    factors: np.ndarray,
    step: np.ndarray,
) -> None:
    """Damped least squares.

    Two DOFs are coupled only if one carries the other, so factoring from the leaves to the
    root (Featherstone's LᵀDL) fills nothing in and skips every zero.
    """
    count = len(dofs)
    for k in range(count):
        step[k], i = gradient[k], k
        while i >= 0:
            factors[k, i] = hessian[k, i]
            i = dofs[i]["above"]
        factors[k, k] += damping
    for k in range(count - 1, -1, -1):
        i = dofs[k]["above"]
        while i >= 0:
            ratio, j = factors[k, i] / factors[k, k], i
            while j >= 0:
                factors[i, j] -= ratio * factors[k, j]
                j = dofs[j]["above"]
            factors[k, i] = ratio
            step[i] -= ratio * step[k]
            i = dofs[i]["above"]
    for k in range(count):
        total, i = step[k] / factors[k, k], dofs[k]["above"]
        while i >= 0:
            total -= factors[k, i] * step[i]
            i = dofs[i]["above"]
        step[k] = total


@inner
def diagonalise(count: int, matrix: np.ndarray, vectors: np.ndarray) -> None:
    """Jacobi's method: leave the eigenvalues on the diagonal, and the eigenvectors as rows."""
    for _ in range(12):
        settled = True
        for p in range(count):
            for q in range(p):
                off = matrix[p, q]
                if off * off <= 1e-8 * abs(matrix[p, p] * matrix[q, q]):
                    continue
                settled = False
                ratio = (matrix[q, q] - matrix[p, p]) / (2 * off)
                tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
                cos = 1 / math.sqrt(tangent * tangent + 1)
                sin = tangent * cos
                first, second = matrix[p, p] - tangent * off, matrix[q, q] + tangent * off
                for k in range(count):
                    a, b = matrix[p, k], matrix[q, k]
                    matrix[p, k] = matrix[k, p] = cos * a - sin * b
                    matrix[q, k] = matrix[k, q] = sin * a + cos * b
                    a, b = vectors[p, k], vectors[q, k]
                    vectors[p, k], vectors[q, k] = cos * a - sin * b, sin * a + cos * b
                matrix[p, p], matrix[q, q], matrix[p, q], matrix[q, p] = first, second, 0.0, 0.0
        if settled:
            return


@inner
def selectively_damped(
    dofs: np.ndarray,
    tips: np.ndarray,
    rates: np.ndarray,
    weights: np.ndarray,
    pulls: np.ndarray,
    hessian: np.ndarray,
    gradient: np.ndarray,
    longest: float,
    work: np.ndarray,
    step: np.ndarray,
) -> None:
    """Buss and Kim's selectively damped least squares.

    Each singular direction gets its own bound: `longest`, times how far the goals move along it
    over how far they would move if no joint's turn cancelled another's.
    """
    count, matrix, vectors = len(dofs), work[0], work[1]
    for i in range(count):
        step[i] = 0.0
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = hessian[i, j]
            vectors[i, j] = vectors[j, i] = 1.0 if i == j else 0.0
    diagonalise(count, matrix, vectors)
    for mode in range(count):
        if matrix[mode, mode] < 1e-12:
            continue
        along = largest = together = 0.0
        for n in range(count):
            along += vectors[mode, n] * gradient[n]
            largest = max(largest, abs(vectors[mode, n]))
            together += pulls[dofs[n]["row"]] * abs(vectors[mode, n])
        apart = together + 1e-30
        for goal in range(len(tips)):
            x = y = z = 0.0
            n = tips[goal]
            while n >= 0:
                share = vectors[mode, n] * weights[goal]
                a, b, c = rates[goal, n, 0], rates[goal, n, 1], rates[goal, n, 2]
                x, y, z = x + share * a, y + share * b, z + share * c
                apart += abs(share) * math.sqrt(a * a + b * b + c * c)
                n = dofs[n]["above"]
            together += math.sqrt(x * x + y * y + z * z)
        bound = longest * together / apart / largest
        along = min(max(along / matrix[mode, mode], -bound), bound)
        for n in range(count):
            step[n] += along * vectors[mode, n]
