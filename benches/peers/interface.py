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

matrix, x = sparse.bsr_array((values, columns, offsets)), np.empty_like(b)
context = ceed.Context(sys.argv[1])
print("Python", flush=True)

for request in sys.stdin.buffer:
    operation, calls, outcome = request.split()[0], int(request.split()[1]), ()
    if operation == b"SetUp":
        a = pc = solver = None
        calls = 1
    start = time.perf_counter()
    for _ in range(calls):
        if operation == b"SetUp":
            a = ceed.Matrix(matrix, resource=context)
            pc = ceed.Preconditioner(a, sys.argv[2])
            solver = ceed.Solver(a, pc, rtol=rtol)
        elif operation == b"Product":
            a @ b
        else:
            a.set_values(values)
            pc.refresh()
            _, report = solver.solve(b, out=x)
            outcome = report.iterations, report.relative_residual
    print((time.perf_counter() - start) / calls, *outcome, flush=True)
