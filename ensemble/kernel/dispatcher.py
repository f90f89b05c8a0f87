"""numba's dispatcher, with this package's compiler and cache."""

from collections.abc import Callable
from typing import Any

from numba.core.registry import CPUDispatcher

from ensemble.kernel.cache import KernelCache
from ensemble.kernel.cache_key import digest
from ensemble.kernel.compiler import OPTIONS, KernelCompiler, inner_function


class KernelDispatcher(CPUDispatcher):
    """Compiles a function for each set of argument types that it is called with."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(OPTIONS), pipeline_class=KernelCompiler)
        self._cache = KernelCache(function)
        self._inner_types: dict[str, Any] = {}

    @property
    def _numba_type_(self) -> Any:
        """What numba takes this for when another kernel calls it."""
        # Should a constant be patched, code compiled with one value must not be kept as another's.
        key = digest(self.py_func)
        if key not in self._inner_types:
            self._inner_types[key] = inner_function(self.py_func)
        return self._inner_types[key]
