"""A shortcut for Avro: a kernel rewrites a batch as MessagePack, which msgspec decodes in part.

fastavro takes longer over a record than all the rest of scoring does. The kernel follows a program
made from the schema, and gives up on any record that is unusual or damaged, leaving it to fastavro.
A test holds the two equal.
"""

import io
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from ensemble.kernel import kernel
from stream.inputs.limits import MAX_RECORD_BYTES
from stream.inputs.mapped.avro_program import (
    BLOCKS,
    BOOLEAN,
    BRANCH,
    CONSTANT,
    END_EXTENSION,
    FIXED,
    FLOAT,
    JUMP,
    NUMBER,
    OPEN,
    SIZED,
    Program,
)

_FALSE = 0xC2
_LONGEST_NUMBER = 8
_MOST_ROOM = 4 * MAX_RECORD_BYTES
_GIVEN_UP = -1


class Transcoder:
    """The `Shortcut` for one schema."""

    def __init__(self, program: Program, shape: Any) -> None:
        self._steps = np.array(program.steps, np.int64)
        self._constants = np.frombuffer(bytes(program.constants), np.uint8)
        decoder = msgspec.msgpack.Decoder(shape, ext_hook=program.read_extension)
        self.decode: Callable[[bytes], Any] = decoder.decode

    def prepare(self, values: Sequence[bytes], start: int) -> list[bytes]:
        """The MessagePack of each value's Avro, which is from `start` on. Empty if given up."""
        data = np.frombuffer(b"".join(values), np.uint8)
        lengths = np.fromiter(map(len, values), np.int64, len(values))
        # A byte of Avro makes at most nine. Only long arrays of records can need more than this.
        room = 16 * len(data) + len(values) * (len(self._constants) + _LONGEST_NUMBER)
        out = np.empty(min(room, _MOST_ROOM), np.uint8)
        loops = np.empty((len(self._steps), 3), np.int64)
        size = _transcode(self._steps, self._constants, data, start, lengths, loops, out)
        return list(map(io.BytesIO(out[:size].data).read, lengths.tolist()))


@kernel
def _transcode(
    steps: np.ndarray,
    constants: np.ndarray,
    data: np.ndarray,
    start: int,
    lengths: np.ndarray,
    loops: np.ndarray,
    out: np.ndarray,
) -> int:
    """Each of `lengths` is a record's, and becomes that of what was written for it."""
    size = end = 0
    for record in range(len(lengths)):
        at, end = end + start, end + lengths[record]
        written = _GIVEN_UP
        if end - at <= MAX_RECORD_BYTES:
            written = _run(steps, constants, data, at, end, loops, out, size)
        lengths[record] = max(written - size, 0)
        size += lengths[record]
    return size


@kernel
def _run(
    steps: np.ndarray,
    constants: np.ndarray,
    data: np.ndarray,
    at: int,
    end: int,
    loops: np.ndarray,
    out: np.ndarray,
    size: int,
) -> int:
    """Write one record, and return the new size of `out`.

    `loops` has for each OPEN where its header is, the items so far, and those left in the block.
    """
    step = 0
    while step < len(steps):
        action, first, second = steps[step, 0], steps[step, 1], steps[step, 2]
        step += 1
        number = 0
        if action in (NUMBER, SIZED, BRANCH):
            number, at = _read_long(data, at, end)
        length = number if action == SIZED else first if action in (FIXED, FLOAT, BOOLEAN) else 0
        if length < 0 or length > end - at or size + length + _LONGEST_NUMBER > len(out):
            return _GIVEN_UP
        if action == CONSTANT and size + second <= len(out):
            size = _copy(out, size, constants, first, second)
        elif action == NUMBER and -first - 1 <= number <= first:
            size = _put_number(out, size, number, 8)
        elif action == SIZED:
            size = _copy(out, _put_number(out, size, length, 4), data, at, length)
        elif action == FIXED:
            size = _copy(out, size, data, at, length)
        elif action == FLOAT:  # Avro's are little-endian, and MessagePack's big-endian.
            for offset in range(length):
                out[size + offset] = data[at + length - 1 - offset]
            size += length
        elif action == BOOLEAN and data[at] <= 1:
            size = _put_number(out, size, _FALSE + np.int64(data[at]), 1)
        elif action == BRANCH and 0 <= number < first:
            step += number
        elif action == JUMP:
            step = first
        elif action == OPEN:
            loops[step, 0], loops[step, 1], loops[step, 2] = size, 0, 0
            size += 4
        elif action == BLOCKS:
            at = _next_item(data, at, end, loops, first)
            if loops[first, 2] < 0:
                _put_number(out, loops[first, 0], loops[first, 1], 4)
                step = second
        elif action == END_EXTENSION:  # Its length leaves out its header and its type.
            _put_number(out, loops[first, 0], size - loops[first, 0] - 5, 4)
        else:
            return _GIVEN_UP
        at += length
    return size if at == end else _GIVEN_UP


@kernel
def _next_item(data: np.ndarray, at: int, end: int, loops: np.ndarray, loop: int) -> int:
    """Count one more item of an array or a map. At its end, fewer than none are left."""
    if loops[loop, 2] == 0:
        count, at = _read_long(data, at, end)
        if count < 0:  # The block's size in bytes follows.
            _, at = _read_long(data, at, end)
        if not -end <= count <= end:
            return end + 1
        loops[loop, 2] = abs(count)
    loops[loop, 1] += loops[loop, 2] > 0
    loops[loop, 2] -= 1
    return at


@kernel
def _read_long(data: np.ndarray, at: int, end: int) -> tuple[Any, int]:
    """A zigzag number and the position after it, which is past `end` if there is no number."""
    bits = np.uint64(0)
    for place in range(min(10, end - at)):
        byte = np.uint64(data[at + place])
        bits |= (byte & np.uint64(0x7F)) << np.uint64(7 * place)
        if byte < (2 if place == 9 else 0x80):
            return np.int64(bits >> np.uint64(1)) ^ -np.int64(bits & np.uint64(1)), at + place + 1
    return 0, end + 1


@kernel
def _put_number(out: np.ndarray, size: int, number: int, width: int) -> int:
    for offset in range(width):
        out[size + offset] = (number >> 8 * (width - 1 - offset)) & 0xFF
    return size + width


@kernel
def _copy(out: np.ndarray, size: int, source: np.ndarray, start: int, length: int) -> int:
    for offset in range(length):  # Unsigned indexes let the loop be vectorised.
        out[np.uint64(size + offset)] = source[np.uint64(start + offset)]
    return size + length
