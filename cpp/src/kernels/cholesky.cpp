// Cholesky factors in float32. Both steps are forward substitutions, a few rows at a time.
#include "kernels/cholesky.hpp"

#include <initializer_list>

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

// Rows that share each load of the rows before them, and vectors across: half of the registers.
constexpr std::size_t kRows = 4, kVecs = kRegisters / 8;

/// Rows that are worked out in order, with steps in floats that may be negative. Row i is
/// (from[i] − Σ_{p<i} weight(p, i) · row p) · weight(i, i).
struct Substitution {
  const float* from;
  float* rows;
  std::ptrdiff_t row_step;
  const float* weights;
  std::ptrdiff_t p_step, i_step;

  float* row(std::ptrdiff_t i) const { return rows + i * row_step; }
  float weight(std::ptrdiff_t p, std::ptrdiff_t i) const {
    return weights[p * p_step + i * i_step];
  }
};

/// Takes the rows before `first` away from Rows rows of Vecs vectors, from column j on.
template <std::size_t Rows, std::size_t Vecs>
POLLENFAST_INLINE void eliminate_tile(const Substitution s, std::ptrdiff_t first, std::size_t j) {
  Vec sums[Rows][Vecs] = {};
  for (std::ptrdiff_t p = 0; p < first; ++p) {
#pragma GCC unroll 4
    for (std::size_t r = 0; r < Rows; ++r) {
      const Vec weight = broadcast(s.weight(p, first + r));
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Vecs; ++v) {
        sums[r][v] = fma(weight, load(s.row(p) + j + v * kLanes), sums[r][v]);
      }
    }
  }
#pragma GCC unroll 4
  for (std::size_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vecs; ++v) {
      const std::ptrdiff_t place = (first + static_cast<std::ptrdiff_t>(r)) * s.row_step +
                                   static_cast<std::ptrdiff_t>(j + v * kLanes);
      store(s.rows + place, load(s.from + place) - sums[r][v]);
    }
  }
}

template <std::size_t Rows>
void eliminate(const Substitution& s, std::size_t first, std::size_t j, std::size_t end) {
  for (; j + kVecs * kLanes <= end; j += kVecs * kLanes) eliminate_tile<Rows, kVecs>(s, first, j);
  for (; j + 2 * kLanes <= end; j += 2 * kLanes) eliminate_tile<Rows, 2>(s, first, j);
  if (j < end) eliminate_tile<Rows, 1>(s, first, j);
}

/// Runs over n rows, on the columns from begin(i) to `end`. scale(i) sees row i before it is
/// scaled, and gives the factor.
template <class Begin, class Scale, class Finish>
POLLENFAST_INLINE void substitute(const Substitution s, std::size_t n, Begin begin, std::size_t end,
                                  Scale scale, Finish finish) {
  for (std::size_t first = 0, count; first < n; first += count) {
    count = first + kRows <= n ? kRows : 1;
    (count == kRows ? eliminate<kRows> : eliminate<1>)(s, first, begin(first), end);
    for (std::size_t i = first; i < first + count; ++i) {
      for (std::size_t p = first; p < i; ++p) {
        const Vec weight = broadcast(-s.weight(p, i));
        for (std::size_t j = begin(first); j < end; j += kLanes) {
          store(s.row(i) + j, fma(weight, load(s.row(p) + j), load(s.row(i) + j)));
        }
      }
      const float factor = scale(i);
      for (std::size_t j = begin(first); j < end; j += kLanes)
        store(s.row(i) + j, load(s.row(i) + j) * factor);
      finish(i, factor);
    }
  }
}

float factor(MatrixView<const float> matrix, const float* diagonal, MatrixView<float> upper) {
  const auto stride = static_cast<std::ptrdiff_t>(upper.stride);
  float smallest = __FLT_MAX__;
  substitute(
      {matrix.data, upper.data, stride, upper.data, stride, 1}, upper.rows,
      [](std::size_t i) { return i / kLanes * kLanes; }, upper.cols,
      [&](std::size_t i) {
        const float pivot = upper(i, i) + diagonal[i];
        smallest = pivot > 0 ? __builtin_fminf(smallest, pivot) : 0;
        return smallest > 0 ? 1 / __builtin_sqrtf(pivot) : 0;
      },
      [&](std::size_t i, float reciprocal) { upper(i, i) = reciprocal; });
  return smallest;
}

void solve(MatrixView<const float> upper, MatrixView<float> columns) {
  const std::size_t n = upper.rows;
  const auto stride = static_cast<std::ptrdiff_t>(upper.stride),
             step = static_cast<std::ptrdiff_t>(columns.stride);
  float* last = columns.row(n - 1);
  const Substitution down{columns.data, columns.data, step, upper.data, stride, 1};
  const Substitution up{last, last, -step, &upper(n - 1, n - 1), -1, -stride};
  for (const Substitution& s : {down, up}) {
    substitute(
        s, n, [](std::size_t) { return std::size_t{0}; }, columns.cols,
        [&](std::size_t i) { return s.weight(i, i); }, [](std::size_t, float) {});
  }
}

}  // namespace

const CholeskyKernels cholesky_kernels_table{factor, solve};

}  // namespace pollenfast::POLLENFAST_TARGET
