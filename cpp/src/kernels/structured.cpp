#include "kernels/structured.hpp"

#include <utility>

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

// Keeps 0 / 0 from a block of zeros.
constexpr float kShortest = 1e-30f;

POLLENFAST_INLINE Vec column_squares(MatrixView<const float> a, std::size_t j) {
  Vec sums{};
  for (std::size_t i = 0; i < a.rows; ++i) sums = fma(load(a.row(i) + j), load(a.row(i) + j), sums);
  return sums;
}

POLLENFAST_INLINE Vec kept_share(Vec squares, Vec threshold) {
  const Vec length = sqrt(squares);
  return max(length - threshold, Vec{}) / max(length, broadcast(kShortest));
}

void shrink_columns(MatrixView<const float> in, float threshold, MatrixView<float> out) {
  for (std::size_t j = 0; j < in.cols; j += kLanes) {
    const Vec share = kept_share(column_squares(in, j), broadcast(threshold));
    for (std::size_t i = 0; i < in.rows; ++i) store(out.row(i) + j, share * load(in.row(i) + j));
  }
}

template <std::size_t From, std::size_t... Lane>
POLLENFAST_INLINE Vec interleave(Vec a, Vec b, std::index_sequence<Lane...>) {
  return __builtin_shufflevector(a, b, (From + Lane / 2 + Lane % 2 * kLanes)...);
}

POLLENFAST_INLINE void transpose(Vec (&square)[kLanes]) {
  constexpr std::size_t half = kLanes / 2;
#pragma GCC unroll 4
  for (std::size_t round = 1; round < kLanes; round *= 2) {
    Vec next[kLanes];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < half; ++i) {
      constexpr std::make_index_sequence<kLanes> lanes;
      next[2 * i] = interleave<0>(square[i], square[i + half], lanes);
      next[2 * i + 1] = interleave<half>(square[i], square[i + half], lanes);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

// Shrinking each subtree after its children gives the exact operator (Jenatton, Mairal, Obozinski
// and Bach, 2011). That walk is serial, so each lane takes a row. A node's slot holds its subtree's
// sum of squares, then the share that its own shrinking keeps, then the share that all keep.
void shrink_subtrees(const TreeRow* rows, std::size_t count, ForestView forest, float* scratch) {
  const std::size_t width = padded(forest.size);
  const auto slot = [scratch](std::size_t k) { return scratch + k * kLanes; };
  for (std::size_t first = 0; first < count; first += kLanes) {
    TreeRow lanes[kLanes];  // Spare lanes repeat the last row.
    Vec threshold{}, square[kLanes];
    for (std::size_t l = 0; l < kLanes; ++l) {
      lanes[l] = rows[first + l < count ? first + l : count - 1];
      threshold[l] = lanes[l].threshold;
    }
    for (std::size_t j = 0; j < width; j += kLanes) {
      for (std::size_t l = 0; l < kLanes; ++l) square[l] = load(lanes[l].in + j);
      transpose(square);
      for (std::size_t l = 0; l < kLanes; ++l) store(slot(j + l), square[l] * square[l]);
    }
    for (std::size_t n = forest.size; n--;) {
      const std::int32_t k = forest.order[n], parent = forest.parents[k];
      const Vec squares = load(slot(k)), share = kept_share(squares, threshold);
      store(slot(k), share);
      if (parent >= 0) store(slot(parent), fma(share * share, squares, load(slot(parent))));
    }
    for (std::size_t n = 0; n < forest.size; ++n) {
      const std::int32_t k = forest.order[n], parent = forest.parents[k];
      if (parent >= 0) store(slot(k), load(slot(k)) * load(slot(parent)));
    }
    for (std::size_t j = 0; j < width; j += kLanes) {
      for (std::size_t l = 0; l < kLanes; ++l) square[l] = load(slot(j + l));
      transpose(square);
      for (std::size_t l = 0; l < kLanes; ++l) {
        store(lanes[l].out + j, square[l] * load(lanes[l].in + j));
      }
    }
  }
}

float longest_column(MatrixView<const float> a) {
  Vec most{}, poison{};
  for (std::size_t j = 0; j < a.cols; j += kLanes) {
    const Vec squares = column_squares(a, j);
    most = max(most, squares);
    poison += squares * 0.0f;
  }
  return __builtin_sqrtf(reduce_max(most) + reduce_sum(poison));
}

void mix(float p, const float* x, float q, const float* y, std::size_t n, float* out) {
  for (std::size_t j = 0; j < n; j += kLanes) {
    store(out + j, fma(broadcast(p), load(x + j), q * load(y + j)));
  }
}

float dot(const float* x, const float* y, std::size_t n) {
  Vec sums{};
  for (std::size_t j = 0; j < n; j += kLanes) sums = fma(load(x + j), load(y + j), sums);
  return reduce_sum(sums);
}

void damp(const float* target, const float* eigenvalues, float rho, std::size_t n, float* fit) {
  for (std::size_t j = 0; j < n; j += kLanes) {
    store(fit + j, (load(target + j) - load(fit + j)) / (load(eigenvalues + j) + rho));
  }
}

}  // namespace

const StructuredKernels structured_kernels_table{
    shrink_columns, shrink_subtrees, longest_column, mix, dot, damp};

}  // namespace pollenfast::POLLENFAST_TARGET
