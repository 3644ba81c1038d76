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

/// `row` counts from the block's first. Both it and `atom` must be in range.
__device__ __forceinline__ float weight_of(const Weights& weights, i64 row, int atom) {
  if (weights.values) return __ldg(weights.values + row * weights.stride + atom);
  const float* position = weights.patch_positions + row * weights.n_axes;
  const float* coordinate = weights.atom_coordinates + atom;
  if (weights.n_axes == 2) {  // Images: worth a path with no loop.
    const float x = __ldg(coordinate) - __ldg(position);
    const float y = __ldg(coordinate + weights.stride) - __ldg(position + 1);
    return sqrtf(fmaf(y, y, x * x)) + weights.floor;
  }
  float squares = 0;
#pragma unroll 1
  for (int axis = 0; axis < weights.n_axes; ++axis, coordinate += weights.stride) {
    const float offset = __ldg(coordinate) - __ldg(position + axis);
    squares = fmaf(offset, offset, squares);
  }
  return sqrtf(squares) + weights.floor;
}
