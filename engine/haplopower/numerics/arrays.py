"""Names for the array types that kernels take."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Bytes = NDArray[np.int8]
Flags = NDArray[np.bool_]
