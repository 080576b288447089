"""The peer of `ceed-bench files`: SciPy on one thread, with the file and block size in its arguments.

It prints its name. `Read 1` and `Assemble 1` are then answered by the seconds that they take.
"""

import sys
import time

import scipy
from scipy.io import _fast_matrix_market, mmread

path, size, _fast_matrix_market.PARALLELISM = sys.argv[1], int(sys.argv[2]), 1
triplets = mmread(path)
print("SciPy", scipy.__version__, flush=True)

for request in sys.stdin:
    start = time.perf_counter()
    result = mmread(path) if request.startswith("Read") else triplets.tocsr().tobsr((size, size))
    print(time.perf_counter() - start, flush=True)
    del result
