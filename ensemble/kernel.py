"""The compiler settings of every hot loop."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

# Kernels write into arrays that their callers allocate. That lets them run without numba's
# reference counting (`_nrt`), whose atomic operations on each call cost more than the work.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "_nrt": False, "error_model": "numpy"}
kernel: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(**_OPTIONS)

AHEAD = 16
"""How many steps before its use a loop asks for memory."""


def _prefetch(typing_context: Any, array: Any, position: Any) -> tuple[Any, Callable[..., None]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        row = context.cast(builder, arguments[1], position, numba.intp)
        offset = builder.mul(row, builder.extract_value(view.strides, 0))
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        # For reading, into every level of the cache, as data.
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, position), generate


prefetch: Callable[..., None] = intrinsic(_prefetch)
"""Start loading `array[position]`. The tables outgrow the cache, so waiting for them adds up."""
