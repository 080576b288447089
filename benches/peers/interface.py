"""`ceed-bench interfaces` through the Python package.

Its arguments are the resource and the preconditioner, and src/solve/protocol.rs describes what it reads and answers.
"""

import sys
import time

import numpy as np
from scipy import sparse

import ceed


def read(dtype, count):
    return np.frombuffer(sys.stdin.buffer.read(np.dtype(dtype).itemsize * count), dtype)


size, rows, blocks = read(np.int32, 3).tolist()
(rtol,) = read(float, 1)
offsets, columns = read(np.int32, rows + 1), read(np.int32, blocks)
values, b = read(float, blocks * size**2).reshape(blocks, size, size), read(float, rows * size)

a = ceed.Matrix(sparse.bsr_array((values, columns, offsets)), resource=sys.argv[1])
pc, x = ceed.Preconditioner(a, sys.argv[2]), np.empty_like(b)
solver = ceed.Solver(a, pc, rtol=rtol)
print("Python", flush=True)

for _ in sys.stdin.buffer:
    start = time.perf_counter()
    a.set_values(values)
    pc.refresh()
    _, report = solver.solve(b, out=x)
    print(time.perf_counter() - start, report.iterations, report.relative_residual, flush=True)
