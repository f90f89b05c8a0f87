"""The hot loops of an LSTM, in single precision.

They use no BLAS, whose threads would compete with other scorers, and whose rounding would make a
text's scores depend on the rest of its batch.
"""

import numpy as np

from ensemble.kernel import kernel

_HALF = np.float32(0.5)
# Lambert's continued fraction for tanh, cut after nine terms, as polynomials in the square.
_NUMERATOR = tuple(map(np.float32, (55, 25740, 2837835, 91891800, 654729075)))
_DENOMINATOR = tuple(map(np.float32, (1485, 315315, 18918900, 310134825, 654729075)))
_SATURATION = np.float32(6.7)


@kernel
def tanh(value: np.float32) -> np.float32:
    """Within 1e-5. Unlike the library's, the compiler can apply it to many numbers at once."""
    value = min(max(value, -_SATURATION), _SATURATION)
    square = value * value
    above, below = _NUMERATOR[0], square + _DENOMINATOR[0]
    for term in range(1, 5):
        above = above * square + _NUMERATOR[term]
        below = below * square + _DENOMINATOR[term]
    return value * above / below


@kernel
def _sigmoid(value: np.float32) -> np.float32:
    return _HALF + _HALF * tanh(_HALF * value)


@kernel
def _affine(vector: np.ndarray, matrix: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """Write `vector @ matrix + bias`, taking eight rows at a time to save loads and stores."""
    for column in range(len(out)):
        out[column] = bias[column]
    whole = len(vector) - len(vector) % 8
    for row in range(0, whole, 8):
        part, rows = vector[row : row + 8], matrix[row : row + 8]
        a, b, c, d, e, f, g, h = part
        for column in range(len(out)):
            out[column] += (
                (a * rows[0, column] + b * rows[1, column])
                + (c * rows[2, column] + d * rows[3, column])
            ) + (
                (e * rows[4, column] + f * rows[5, column])
                + (g * rows[6, column] + h * rows[7, column])
            )
    for row in range(whole, len(vector)):
        for column in range(len(out)):
            out[column] += vector[row] * matrix[row, column]


@kernel
def project(vectors: np.ndarray, matrix: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """Write `vectors @ matrix + bias`."""
    for row in range(len(vectors)):
        _affine(vectors[row], matrix, bias, out[row])


@kernel
def last_outputs(
    rows: np.ndarray,
    starts: np.ndarray,
    backwards: bool,
    from_input: np.ndarray,
    recurrent: np.ndarray,
    gates: np.ndarray,
    cell: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Read each text's rows of `from_input`, and write its last output: (texts, cells).

    `gates` and `cell` are scratch space.
    """
    cells = len(cell)
    admit, keep = gates[:cells], gates[cells : 2 * cells]
    emit, candidate = gates[2 * cells : 3 * cells], gates[3 * cells :]
    for text in range(len(outputs)):
        first, end, output = starts[text], starts[text + 1], outputs[text]
        for unit in range(cells):
            cell[unit] = output[unit] = 0
        for step in range(end - first):
            row = rows[end - 1 - step if backwards else first + step]
            _affine(output, recurrent, from_input[row], gates)
            for unit in range(3 * cells):
                gates[unit] = _sigmoid(gates[unit])
            for unit in range(cells):
                cell[unit] = keep[unit] * cell[unit] + admit[unit] * tanh(candidate[unit])
            for unit in range(cells):
                output[unit] = emit[unit] * tanh(cell[unit])
