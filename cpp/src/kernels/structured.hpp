// The passes of group and tree coding. Every length and width is a multiple of kPanel.
#pragma once

#include <cstdint>

#include "kernels/product.hpp"

namespace pollenfast {

/// Atoms in a forest. A root's parent is -1, and `order` lists each parent before its children.
struct ForestView {
  const std::int32_t *parents, *order;
  std::size_t size;
};

/// One row for the tree's proximal operator.
struct TreeRow {
  const float* in;
  float* out;
  float threshold;
};

struct StructuredKernels {
  /// The proximal operator of threshold · Σ_k ‖column k‖₂.
  void (*shrink_columns)(MatrixView<const float> in, float threshold, MatrixView<float> out);
  /// That of threshold · Σ_k ‖subtree of k‖₂, for rows of padded(forest.size) entries. `scratch`
  /// has room for kPanel such rows.
  void (*shrink_subtrees)(const TreeRow*, std::size_t count, ForestView, float* scratch);
  /// The largest Euclidean length of a column; NaN if any is.
  float (*longest_column)(MatrixView<const float>);
  /// out = p · x + q · y; `out` may be either.
  void (*mix)(float p, const float* x, float q, const float* y, std::size_t n, float* out);
  float (*dot)(const float* x, const float* y, std::size_t n);
  /// fit = (target − fit) / (eigenvalues + rho).
  void (*damp)(const float* target, const float* eigenvalues, float rho, std::size_t n, float* fit);
};
POLLENFAST_KERNELS(StructuredKernels, structured_kernels)

}  // namespace pollenfast
