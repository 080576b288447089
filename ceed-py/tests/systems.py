"""Small systems with known solutions."""

import numpy as np
from scipy import sparse


def line(n):
    return sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tocsr()


def laplacian(side):
    return sparse.csr_array(sparse.kronsum(line(side), line(side)))


def reservoir(side):
    """Blocks of 3 whose unknown 1 diffuses, as a pressure does, while the others hardly couple."""
    flux = np.full((3, 3), 1e-3) + np.outer([0.5, 1.0, 0.3], [0, 1, 0])
    blocks = sparse.kron(laplacian(side), flux, "bsr") + sparse.kron(
        sparse.eye_array(side**2), np.diag([1, 0, 1.0]), "bsr"
    )
    return sparse.bsr_array(blocks, blocksize=(3, 3))


def known(a):
    """A solution, and its right-hand side."""
    x = 1.0 + np.arange(a.shape[1]) % 7
    return x, a @ x


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
