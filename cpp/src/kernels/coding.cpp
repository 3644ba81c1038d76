#include "kernels/coding.hpp"

#include "kernels/combine.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

// The iteration ends when no coefficient would change by more than this share of the largest.
constexpr float kConjugateTolerance = 4e-6f;
// Along a direction this much flatter than the preconditioner expects, float32 errs by 1e-4.
constexpr float kFlattest = 1.0f / 200;

void spatial_weights(const float* position, MatrixView<const float> coordinates, float floor,
                     float* out) {
  for (std::size_t k = 0; k < coordinates.cols; k += kLanes) {
    Vec squares{};
    for (std::size_t axis = 0; axis < coordinates.rows; ++axis) {
      const Vec offset = load(coordinates.row(axis) + k) - position[axis];
      squares = fma(offset, offset, squares);
    }
    store(out + k, sqrt(squares) + floor);
  }
}

void shrink(float* code, std::size_t width, float alpha, const float* weights) {
  for (std::size_t k = 0; k < width; k += kLanes) {
    const Vec u = load(code + k),
              threshold = weights ? load(weights + k) * alpha : broadcast(alpha);
    store(code + k, u - max(min(u, threshold), -threshold));
  }
}

std::size_t sparsify(const float* code, std::size_t width, std::int32_t* indices, float* values) {
  std::size_t count = 0;
  for (std::size_t k = 0; k < width; k += kLanes) {
    const Vec v = load(code + k);
    const unsigned bits = greater(abs(v), Vec{});
    compress(values + count, v, bits);
    count += compress(indices + count, lane_numbers() + static_cast<std::int32_t>(k), bits);
  }
  return count;
}

float ridge_diagonal(const float* weights, std::size_t width, float ridge, float* out) {
  Vec sum{};
  for (std::size_t k = 0; k < width; k += kLanes) {
    const Vec entry = load(weights + k) * load(weights + k) * ridge;
    store(out + k, entry);
    sum += entry;
  }
  return reduce_sum(sum);
}

void conjugate_start(ConjugateRow& row, std::size_t width, float* residual) {
  Vec largest = broadcast(__FLT_MIN__);
  for (std::size_t k = 0; k < width; k += kLanes)
    largest = max(largest, abs(load(row.solution + k)));
  row.size = reduce_max(largest);
  row.product = 0;
  for (std::size_t k = 0; k < width; k += kLanes) {
    store(residual + k, load(row.solution + k) * (-1 / row.size) * load(row.shift + k));
    store(row.direction + k, Vec{});
    store(row.image + k, Vec{});
  }
}

// B · direction follows from the residuals by the same recurrence as the direction itself, so a
// step needs one matrix product, not two.
ConjugateStatus conjugate_step(ConjugateRow& state, std::size_t width, const float* residual,
                               const float* preconditioned, float* next) {
  const ConjugateRow row = state;
  Vec dot{}, change{};
  for (std::size_t k = 0; k < width; k += kLanes) {
    dot = fma(load(residual + k), load(preconditioned + k), dot);
    change = max(change, abs(load(preconditioned + k)));
  }
  if (reduce_max(change) <= kConjugateTolerance) return ConjugateStatus::converged;
  state.product = reduce_sum(dot);
  const Vec keep = broadcast(row.product == 0 ? 0 : state.product / row.product);
  Vec expected{}, shifted{};
  for (std::size_t k = 0; k < width; k += kLanes) {
    const Vec direction = fma(keep, load(row.direction + k), load(preconditioned + k));
    const Vec image = fma(keep, load(row.image + k), load(residual + k));
    store(row.direction + k, direction);
    store(row.image + k, image);
    expected = fma(direction, image, expected);
    shifted = fma(direction * direction, load(row.shift + k), shifted);
  }
  const float curvature = reduce_sum(expected + shifted), step = state.product / curvature;
  if (!(step > 0 && curvature > kFlattest * reduce_sum(expected)))
    return ConjugateStatus::ill_conditioned;
  for (std::size_t k = 0; k < width; k += kLanes) {
    const Vec direction = load(row.direction + k);
    const Vec image = fma(load(row.shift + k), direction, load(row.image + k));
    store(row.solution + k, fma(broadcast(step * row.size), direction, load(row.solution + k)));
    store(next + k, fma(broadcast(-step), image, load(residual + k)));
  }
  return ConjugateStatus::running;
}

void subtract_combination(const double* weights, MatrixView<const double> rows, double* out) {
  subtract_rows(out, out, rows.cols, rows.rows,
                [=](std::size_t p) { return Term<double>{weights[p], rows.row(p)}; });
}

}  // namespace

const CodingKernels coding_kernels_table{spatial_weights,     shrink,          sparsify,
                                         ridge_diagonal,      conjugate_start, conjugate_step,
                                         subtract_combination};

}  // namespace pollenfast::POLLENFAST_TARGET
