#pragma once

#include "kernels/product.hpp"

namespace pollenfast {

/// The largest dictionary whose rows are solved side by side. The work grows with 3^atoms.
inline constexpr std::size_t kLaneAtoms = 4, kLaneFeatures = 16;

/// Many rows' problems, posed on atoms scaled to unit length.
struct LaneProblem {
  MatrixView<const float> atoms, gram;
  const float* norms;
  const float* inverse_norms;
  /// For each subset of the atoms, numbered by its bits, the atoms × atoms inverse of its Gram
  /// matrix, with zeros for the other atoms.
  const float* inverses;
  float alpha;
  bool positive;
  /// One column a row, and a multiple of kPanel columns.
  MatrixView<const float> samples, weights;
};

struct LaneLassoKernels {
  /// Writes one column of `codes` a row, for the unscaled atoms. A row that float32 cannot vouch
  /// for gets an infinite violation.
  void (*solve)(const LaneProblem&, MatrixView<float> codes, float* violation);
};
POLLENFAST_KERNELS(LaneLassoKernels, lane_lasso_kernels)

}  // namespace pollenfast
