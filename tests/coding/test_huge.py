import numpy as np
import pytest

import pollenfast as pf


@pytest.mark.slow
def test_more_than_2_to_the_31_non_zeros_get_64_bit_offsets():
    n = 2**31 // 128 + 3
    X = np.broadcast_to(np.float32(128), (n, 1))
    codes = pf.saco1(X, np.ones((128, 1)), 0.5)
    assert codes.nnz == codes.indptr[-1] == 128 * n > 2**31
    assert codes.indices[-128:].tolist() == list(range(128))
    assert codes.data[-128:].tolist() == [0.5] * 128


@pytest.mark.slow
def test_an_input_of_more_than_2_to_the_31_entries_is_read_to_its_end(isa):
    X = np.zeros((2**31 // 4096 + 3, 4096), np.uint8)
    X[-1, -1] = 3
    csr = pf.weighted_lasso(X, np.eye(4096)[-1:], 1).tocsr()
    assert (csr.nnz, csr[-1, 0], csr.indices.dtype) == (1, pytest.approx(2), "int32")
