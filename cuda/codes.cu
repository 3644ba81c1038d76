// Compressed sparse rows from a block's fits, and back. A warp takes a row.
#include "fit.cuh"

__device__ __forceinline__ i64 warp_row() {
  return i64{blockIdx.x} * (blockDim.x / kWarp) + warp_id();
}

__device__ __forceinline__ float code_of(const Fit& fit, const Weights& weights, int row,
                                         int atom) {
  const int rows[] = {row};
  float code[] = {0};
  if (atom < fit.n_atoms) codes_of(fit, weights, rows, atom, code);
  return code[0];
}

extern "C" __global__ void count_codes(Fit fit, Weights weights, i64* counts) {
  const int row = warp_row();
  if (row >= fit.n_rows) return;
  int count = 0;
  for (int atom = lane_id(); atom < fit.n_atoms; atom += kWarp) {
    count += code_of(fit, weights, row, atom) != 0;
  }
  count = warp_sum(count);
  if (lane_id() == 0) counts[row] = count;
}

/// `ends` is the running sum of the counts.
extern "C" __global__ void compress_codes(Fit fit, Weights weights, const i64* ends, int* indices,
                                          float* values) {
  const int row = warp_row();
  if (row >= fit.n_rows) return;
  i64 start = row == 0 ? 0 : ends[row - 1];
  for (int first = 0; first < fit.n_atoms; first += kWarp) {
    const float code = code_of(fit, weights, row, first + lane_id());
    const unsigned kept = __ballot_sync(kFullWarp, code != 0);
    if (code != 0) {
      const i64 place = start + __popc(kept & ((1u << lane_id()) - 1));
      indices[place] = first + lane_id();
      values[place] = code;
    }
    start += __popc(kept);
  }
}

/// `dense` starts as zeros.
extern "C" __global__ void expand_codes(const float* values, const int* indices, const i64* offsets,
                                        i64 n_rows, int n_atoms, float* dense) {
  const i64 row = warp_row();
  if (row >= n_rows) return;
  for (i64 place = offsets[row] + lane_id(); place < offsets[row + 1]; place += kWarp) {
    dense[row * n_atoms + indices[place]] = values[place];
  }
}
