#pragma once

#include "kernels/product.hpp"

namespace pollenfast {

/// A factor is upper triangular, with the reciprocals of its diagonal on the diagonal. Matrices are
/// padded to whole panels.
struct CholeskyKernels {
  /// Factors matrix + diag(diagonal) as UᵀU. Returns the smallest pivot; at or below 0, it failed.
  /// Both matrices have the same stride.
  float (*factor)(MatrixView<const float> matrix, const float* diagonal, MatrixView<float> upper);
  /// Replaces each column b of `columns` with (UᵀU)⁻¹·b.
  void (*solve)(MatrixView<const float> upper, MatrixView<float> columns);
};
POLLENFAST_KERNELS(CholeskyKernels, cholesky_kernels)

}  // namespace pollenfast
