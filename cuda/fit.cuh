// A block's fits, which become codes as they are read.
#pragma once

#include "weights.cuh"

/// The code is soft(value, threshold·weight). Passed by value; _cuda/block_coder.py fills it.
struct Fit {
  const float* values;  ///< n_rows × n_atoms.
  int* first_fault;     ///< Lowered to each row with a value that is not finite.
  int n_rows;
  int n_atoms;
  float threshold;
};

/// One atom's codes for several rows, whose loads are then in flight together.
template <int N>
__device__ __forceinline__ void codes_of(const Fit& fit, const Weights& weights,
                                         const int (&rows)[N], int atom, float (&codes)[N]) {
  float scales[N] = {}, zero = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) codes[i] = __ldg(fit.values + atom + i64{rows[i]} * fit.n_atoms);
  if (fit.threshold != 0) weights_of(weights, rows, atom, scales);
#pragma unroll
  for (int i = 0; i < N; ++i) zero = fmaf(codes[i], 0, zero);  // NaN unless all are finite.
  if (zero != 0) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (codes[i] * 0 != 0) atomicMin(fit.first_fault, rows[i]);
    }
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const float threshold = fit.threshold * scales[i];
    codes[i] -= fmaxf(fminf(codes[i], threshold), -threshold);
  }
}
