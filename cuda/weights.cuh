// The penalty weight of any row of a block and any atom, worked out where it is needed.
#pragma once

#include "warp.cuh"

/// Passed by value; _cuda/weights.py fills it. With no weights there are no axes, and floor is 1.
struct Weights {
  const float* values;            ///< Null unless the weights are given as numbers.
  const float* patch_positions;   ///< rows × n_axes.
  const float* atom_coordinates;  ///< n_axes × atoms.
  int stride;                     ///< Between rows of values (0 if shared), or of coordinates.
  int n_axes;
  float floor;
};

/// One atom's weights for several rows, which count from the block's first. All must be in range.
template <class Row, int N>
__device__ __forceinline__ void weights_of(const Weights& weights, const Row (&rows)[N], int atom,
                                           float (&out)[N]) {
  if (weights.values) {
#pragma unroll
    for (int i = 0; i < N; ++i)
      out[i] = __ldg(weights.values + i64{rows[i]} * weights.stride + atom);
    return;
  }
  const auto add_axis = [&](int axis, int n_axes) {
    const float coordinate = __ldg(weights.atom_coordinates + i64{axis} * weights.stride + atom);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float offset =
          coordinate - __ldg(weights.patch_positions + i64{rows[i]} * n_axes + axis);
      out[i] = fmaf(offset, offset, out[i]);
    }
  };
#pragma unroll
  for (int i = 0; i < N; ++i) out[i] = 0;
  if (weights.n_axes == 2) {  // Images: worth a path with no loop.
    add_axis(0, 2);
    add_axis(1, 2);
  } else {
#pragma unroll 1
    for (int axis = 0; axis < weights.n_axes; ++axis) add_axis(axis, weights.n_axes);
  }
#pragma unroll
  for (int i = 0; i < N; ++i) out[i] = sqrtf(out[i]) + weights.floor;
}

__device__ __forceinline__ float weight_of(const Weights& weights, i64 row, int atom) {
  const i64 rows[] = {row};
  float weight[1];
  weights_of(weights, rows, atom, weight);
  return weight[0];
}
