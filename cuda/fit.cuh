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

__device__ __forceinline__ float fit_value(const Fit& fit, int row, int atom) {
  return __ldg(fit.values + i64{row} * fit.n_atoms + atom);
}

__device__ __forceinline__ float shrink(const Fit& fit, const Weights& weights, int row, int atom,
                                        float value) {
  if (!(fabsf(value) < infinity())) atomicMin(fit.first_fault, row);
  if (fit.threshold == 0) return value;
  const float threshold = fit.threshold * weight_of(weights, row, atom);
  return value - fmaxf(fminf(value, threshold), -threshold);
}
