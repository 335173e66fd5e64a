"""NumPy-style arrays whose operations are lazy, and fuse into few GPU or CPU kernels.

The namespace is that of the Python Array API standard, with more of NumPy's. Gradients, loops in
one kernel, files, `nn`, `random`, `signal` and `sparse` go beyond it.
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import TYPE_CHECKING

from numpy import bool as bool
from numpy import complex64 as complex64
from numpy import complex128 as complex128
from numpy import dtype as dtype
from numpy import errstate as errstate
from numpy import float16 as float16
from numpy import float32 as float32
from numpy import float64 as float64
from numpy import int8 as int8
from numpy import int16 as int16
from numpy import int32 as int32
from numpy import int64 as int64
from numpy import newaxis as newaxis
from numpy import uint8 as uint8
from numpy import uint16 as uint16
from numpy import uint32 as uint32
from numpy import uint64 as uint64

from . import _c, _dtypes, _exchange, _libraries, _protocols
from . import fft as fft
from . import linalg as linalg
from . import nn as nn
from . import random as random
from . import signal as signal
from . import sparse as sparse
from ._array import Array as Array
from ._calculus import *
from ._conveniences import *
from ._creation import *
from ._devices import *
from ._dtypes import *
from ._elementwise import *
from ._exchange import *
from ._files import *
from ._gradients import *
from ._grids import *
from ._indexing import *
from ._loops import *
from ._manipulation import *
from ._products import *
from ._reductions import *
from ._runtime import *
from ._sorting import *
from ._statistics import *
from ._trees import *

__version__ = _c.jw_version().decode()
__array_api_version__ = "2025.12"

# NumPy's older names.
ndarray = Array
bool_ = bool
absolute = abs
amax, amin = max, min
around = rint = round
cross = linalg.cross
degrees, radians = rad2deg, deg2rad
arccos, arcsin, arctan, arctan2 = acos, asin, atan, atan2
arccosh, arcsinh, arctanh = acosh, asinh, atanh
concatenate = concat
conjugate = conj
mod = remainder
power = pow
true_divide = divide
invert, left_shift, right_shift = bitwise_invert, bitwise_left_shift, bitwise_right_shift

if TYPE_CHECKING:
    from ml_dtypes import bfloat16 as bfloat16
else:

    def __getattr__(name: str) -> type:
        if name != "bfloat16":
            raise AttributeError(_protocols.explain_absence(name))
        return _dtypes.as_dtype(name).type


configure(**_libraries.settings_for_wheels())
