"""The peer of `ceed-bench formats`: NumPy reads the arrays of the file in its argument, and checks nothing.

It prints its name. `Petsc 1`, `Bal 1` and `Gmsh 1` are then answered by the seconds that they take.
"""

import sys
import time

import numpy as np


def petsc(path):
    with open(path, "rb") as file:
        _, rows, _, entries = np.fromfile(file, ">i4", 4)
        lengths, columns = (np.fromfile(file, ">i4", count).astype(np.int32) for count in (rows, entries))
        return (
            np.repeat(np.arange(rows, dtype=np.int32), lengths),
            columns,
            np.fromfile(file, ">f8").astype(float),
        )


def bal(path):
    with open(path) as file:
        observations = int(file.readline().split()[2])
        return np.loadtxt(file, "i4,i4,f8,f8", max_rows=observations), np.loadtxt(file)


def gmsh(path):
    def section(name, dtype):
        next(line for line in file if line.startswith(name))
        return np.loadtxt(file, dtype, max_rows=int(next(file)))

    with open(path) as file:
        return section("$Nodes", float), section("$Elements", np.int32)


print("NumPy", np.__version__, flush=True)

for request in sys.stdin:
    read = {"Petsc": petsc, "Bal": bal, "Gmsh": gmsh}[request.split()[0]]
    start = time.perf_counter()
    result = read(sys.argv[1])
    print(time.perf_counter() - start, flush=True)
    del result
