"""The examples in docs/python.md, which check their own results."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def run(blocks):
    names = {}
    for block in blocks:
        exec(block, names)
    return names


def test_the_examples_run_in_order():
    assert run(block for block in BLOCKS if "cupy" not in block)["report"].converged


def test_the_example_with_device_arrays_runs(cuda):
    cupy = pytest.importorskip("cupy")
    assert isinstance(run(BLOCKS)["x"], cupy.ndarray)
