"""The compiler settings of every hot loop."""

import numba

# Kernels write into arrays that their callers allocate. That lets them run without numba's
# reference counting (`_nrt`), whose atomic operations on each call cost more than the work.
kernel = numba.njit(cache=True, nogil=True, _nrt=False, error_model="numpy")
