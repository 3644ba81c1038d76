"""The shim itself: that it runs CUDA as CUDA does, and notices what a GPU would punish."""

import numpy as np
import pytest

from pollenfast._cuda.gpu import struct
from pollenfast._cuda.kernel import Kernel
from tests.cuda.shim.gpu import ShimGpu

SOURCE = """
struct Scale { bool on; double by; };
extern "C" __global__ void block_sums(const float* in, Scale scale, float* out) {
  float* sums = dynamic_shared<float>();
  const float sum = warp_sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
  if (lane_id() == 0) sums[warp_id()] = sum;
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = (sums[0] + sums[1]) * (scale.on ? scale.by : 1);
}
extern "C" __global__ void diverge(int* out) {
  if (lane_id() < 5) *out = __ballot_sync(kFullWarp, 1);
}
"""
VALUES = np.arange(128, dtype=np.float32)


def shim(source=SOURCE, **options):
    return ShimGpu(edit=lambda _, header: header + source, **options)


def block_sums(gpu, values=VALUES):
    out = np.zeros(2, np.float32)
    scale = struct(on=np.True_, by=np.float64(2))
    gpu.launch(Kernel("warp.cuh", "block_sums"), 2, 64, values, scale, out, shared=8)
    return out.tolist()


@pytest.mark.parametrize("backwards", [False, True])
def test_shuffles_barriers_and_structs_work_in_both_orders(backwards):
    assert block_sums(shim(backwards=backwards)) == [2 * 2016, 2 * 6112]


def test_a_missing_barrier_gives_a_wrong_answer():
    assert np.isnan(block_sums(shim(SOURCE.replace("__syncthreads();", "")))).all()


def test_an_argument_of_the_wrong_type_is_refused():
    with pytest.raises(AssertionError, match="float64"):
        block_sums(shim(), np.float64(VALUES))


def test_a_vote_by_part_of_a_warp_is_refused_and_the_shim_recovers():
    with pytest.raises(AssertionError, match="only some lanes"):
        shim().launch(Kernel("warp.cuh", "diverge"), 1, 32, np.zeros(1, np.int32))
    assert block_sums(shim()) == [2 * 2016, 2 * 6112]
