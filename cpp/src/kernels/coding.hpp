// The coders' passes over one row. Every `width` is a multiple of kPanel.
#pragma once

#include <cstdint>

#include "kernels/product.hpp"

namespace pollenfast {

/// One row's conjugate-gradient state for (B + diag(shift)) u = b, preconditioned by B⁻¹.
struct ConjugateRow {
  float *solution, *shift, *direction;
  float* image;   ///< B · direction.
  float product;  ///< The last residual · B⁻¹ · residual; 0 before the first step.
  float size;     ///< The largest entry of the first solution, which the residual is scaled by.
};

enum class ConjugateStatus { running, converged, ill_conditioned };

struct CodingKernels {
  /// out[k] = floor + ‖position − column k of coordinates‖.
  void (*spatial_weights)(const float* position, MatrixView<const float> coordinates, float floor,
                          float* out);
  /// code[k] = soft(code[k], alpha · weights[k]); null weights are 1.
  void (*shrink)(float* code, std::size_t width, float alpha, const float* weights);
  /// Writes the non-zeros side by side, and up to kPanel entries of rubbish; returns their number.
  std::size_t (*sparsify)(const float* code, std::size_t width, std::int32_t* indices,
                          float* values);
  /// out[k] = ridge · weights[k]²; returns their sum.
  float (*ridge_diagonal)(const float* weights, std::size_t width, float ridge, float* out);
  /// Starts from a solution of B u = b, and writes its residual.
  void (*conjugate_start)(ConjugateRow&, std::size_t width, float* residual);
  /// One step, given `preconditioned` = B⁻¹ · residual; writes the new residual to `next`.
  ConjugateStatus (*conjugate_step)(ConjugateRow&, std::size_t width, const float* residual,
                                    const float* preconditioned, float* next);
  /// out[j] −= Σ_p weights[p] · rows(p, j), in double precision, for j below rows.cols.
  void (*subtract_combination)(const double* weights, MatrixView<const double> rows, double* out);
};
POLLENFAST_KERNELS(CodingKernels, coding_kernels)

}  // namespace pollenfast
