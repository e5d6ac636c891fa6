"""Taking turns at the GIL without sleeping.

Between two kernels of a decoding step, a thread spends some microseconds in Python. Another that wanted the GIL then
would be put to sleep, and take several times as long to wake. So a kernel that ends waits in a loop for that moment to
pass. The flag is only a hint: nothing but speed depends on it.
"""

from typing import Any

import numpy as np

from tolka.backends.cpu.compiling import inlined
from tolka.backends.cpu.crew import read, swap

IN_PYTHON = np.zeros((1, 16), np.int64)
PATIENCE = 2000  # looks at the flag: some tens of microseconds


@inlined
def leave_python(flag: Any) -> None:
    swap(flag, 0, 0)


@inlined
def return_to_python(flag: Any) -> None:
    for _ in range(PATIENCE):
        if not read(flag, 0) and not swap(flag, 0, 1):
            return
