"""How Earmark's inner loops are compiled.

Users wait for that on their first run. Summing along an axis, or assigning an array or a tuple to
a slice, costs seconds of it for an error message, so kernels do neither. A kernel calls none
in another file, as Numba's cache would miss a change there.
"""

from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy")
