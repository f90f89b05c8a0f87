"""Hot loops, which numba compiles on first use and which are then kept on disk.

A kernel cannot allocate: it writes into arrays that its caller makes. That lets it run without
numba's reference counting, whose atomic operations on each call cost more than the work. Nor can it
hold closures or comprehensions, since the compiler passes for those are left out.
"""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any


class _Kernel:
    """Importing numba takes a third of a second, so it waits for the first use of a kernel."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        from ensemble.kernel.dispatcher import KernelDispatcher

        return KernelDispatcher(self._function)


class _Intrinsic(_Kernel):
    """A function that generates LLVM code for the kernels that call it."""

    @cached_property
    def _numba_type_(self) -> Any:
        from ensemble.kernel.compiler import intrinsic_type

        return intrinsic_type(self._function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function a kernel, which Python and other kernels can call. It releases the GIL."""
    return _Kernel(function)


AHEAD = 48
"""How many steps before its use a loop asks for memory."""


def _prefetch(typing_context: Any, array: Any, position: Any) -> tuple[Any, Callable[..., None]]:
    import numba
    from llvmlite import ir
    from numba.core import cgutils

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


prefetch: Callable[..., None] = _Intrinsic(_prefetch)
"""Start loading `array[position]` into the processor's cache, which the tables are too big for."""
