#pragma once

#include <cstdint>

#include "kernels/product.hpp"

namespace pollenfast {

/// The entries of scratch memory for a left operand of this shape.
[[gnu::always_inline]] constexpr std::size_t sparse_product_scratch(Shape a) {
  return (a.rows / kTileRows + kTileRows) * (a.cols + 1 + kPanel);
}

struct SparseProductKernels {
  /// The same numbers as ProductKernels::multiply, for a finite b, and sooner if a is mostly zeros.
  /// `out` is padded(b.rows) wide.
  void (*multiply)(MatrixView<const float> a, PackedView b, MatrixView<float> out,
                   std::int32_t* scratch);
};
POLLENFAST_KERNELS(SparseProductKernels, sparse_product_kernels)

}  // namespace pollenfast
