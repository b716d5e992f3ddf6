"""Names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
"""An upright (height, width) image."""

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
