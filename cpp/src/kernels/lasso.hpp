#pragma once

#include <cstdint>

#include "kernels/product.hpp"

namespace pollenfast {

/// The atoms that one pass over the Gram matrix puts forward to enter the active set.
inline constexpr std::size_t kCandidates = 32;

/// One row's problem, posed on atoms scaled to unit length. Arrays are padded(atoms) long.
template <class T>
struct LassoProblem {
  std::size_t atoms;
  const float* norms;
  const float* inverse_norms;  ///< 0 for a zero atom.
  MatrixView<const T> gram;
  /// If set, called with `context` before a row of `gram` is read, so that it can be filled late.
  void (*fetch_row)(void* context, std::size_t atom);
  void* context;
  const T* correlations;
  const float* weights;
  float alpha;
  bool positive;
  /// In float32, the row itself, whose length says how far rounding has moved the correlations.
  const float* sample = nullptr;
  std::size_t features = 0;
  /// Smaller penalties are raised to this share of the largest correlation. The violation is still
  /// that of the problem as posed.
  float least_penalty = 0;
};

/// The solver's memory, for an inverse of up to `capacity` factors, a multiple of kPanel.
template <class T>
struct LassoWorkspace {
  std::size_t capacity;
  // padded(atoms) + kCandidates each.
  T *correlations, *gradient, *waiting;
  float *penalty, *bound, *excess;
  std::int32_t* violators;
  // capacity + kCandidates each.
  T *value, *live, *factor_weight, *base;
  float *sign, *guard;
  std::int32_t* atom;
  const T** gram_rows;
  // capacity × kCandidates.
  T* cross;
  // capacity rows of at least kCandidates + capacity.
  MatrixView<T> factors;
};

enum class LassoStatus {
  finished,      ///< `violation` says how well.
  imprecise,     ///< The precision in hand cannot settle or vouch for this row.
  out_of_space,  ///< The same row needs a larger workspace.
};

struct LassoOutcome {
  LassoStatus status;
  float violation = 0;
};

struct LassoKernels {
  /// Both write the padded(atoms) coefficients of the unscaled atoms to `code`, which may be the
  /// correlations themselves. It is untouched when they run out of space.
  LassoOutcome (*solve_float)(const LassoProblem<float>&, const LassoWorkspace<float>&,
                              float* code);
  LassoOutcome (*solve_double)(const LassoProblem<double>&, const LassoWorkspace<double>&,
                               float* code);
};
POLLENFAST_KERNELS(LassoKernels, lasso_kernels)

}  // namespace pollenfast
