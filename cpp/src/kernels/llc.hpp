// LLC's passes over one row.
#pragma once

#include <cstdint>

#include "kernels/product.hpp"

namespace pollenfast {

struct LlcKernels {
  /// out = (row − origin) · scale, filled up with zeros to padded(depth); returns ‖out‖².
  float (*offset)(const float* row, const float* origin, std::size_t depth, float scale,
                  float* out);
  /// Lists in rising order, with some others, each j whose scores[j] − biases[j] comes within
  /// `slack` of the k-th highest; returns their number. Writes up to kPanel entries of rubbish.
  /// `width` is a multiple of kPanel, and an infinite bias keeps an entry out.
  std::size_t (*shortlist)(float* scores, const float* biases, std::size_t width, std::size_t k,
                           float slack, std::int32_t* listed);
  /// The lower triangle of rows · rowsᵀ, as a square. rows.cols is a multiple of kPanel.
  void (*gram)(MatrixView<const float> rows, double* out);
};
POLLENFAST_KERNELS(LlcKernels, llc_kernels)

}  // namespace pollenfast
