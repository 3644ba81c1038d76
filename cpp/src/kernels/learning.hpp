#pragma once

#include "kernels/product.hpp"

namespace pollenfast {

/// Rows are `width` long, a multiple of kPanel.
struct LearningKernels {
  /// row −= Σ weights[p] · others[p], over p < count.
  void (*subtract)(float* row, std::size_t width, const float* weights, const float* const* others,
                   std::size_t count);
  /// row *= factor, except that numbers which have all but vanished become zero.
  void (*fade)(float* row, std::size_t width, float factor);
  /// Brings a row to unit length, after raising it to zero if `positive`. False if it has none.
  bool (*normalise)(float* row, std::size_t width, bool positive);
};
POLLENFAST_KERNELS(LearningKernels, learning_kernels)

}  // namespace pollenfast
