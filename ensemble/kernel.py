"""The compiler settings of every hot loop."""

from collections.abc import Callable
from typing import Any

import numba

# Kernels write into arrays that their callers allocate. That lets them run without numba's
# reference counting (`_nrt`), whose atomic operations on each call cost more than the work.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "_nrt": False, "error_model": "numpy"}
kernel: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(**_OPTIONS)
