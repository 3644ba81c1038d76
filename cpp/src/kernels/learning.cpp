// The operations on single rows that dictionary learning needs beside the product.
#include "kernels/learning.hpp"

#include "kernels/combine.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

// The product of two numbers above this is still normal; subnormal ones stall some CPUs.
constexpr float kVanished = 1e-18f;

POLLENFAST_INLINE Vec flushed(Vec v) { return abs(v) < kVanished ? Vec{} : v; }

void subtract(float* row, std::size_t width, const float* weights, const float* const* others,
              std::size_t count) {
  subtract_rows(row, row, width, count,
                [=](std::size_t p) { return Term<float>{weights[p], others[p]}; });
}

void fade(float* row, std::size_t width, float factor) {
  for (std::size_t j = 0; j < width; j += kLanes) store(row + j, flushed(load(row + j) * factor));
}

bool normalise(float* row, std::size_t width, bool positive) {
  Vec squares{};
  for (std::size_t j = 0; j < width; j += kLanes) {
    const Vec v = flushed(positive ? max(Vec{}, load(row + j)) : load(row + j));
    store(row + j, v);
    squares = fma(v, v, squares);
  }
  const float length = __builtin_sqrtf(reduce_sum(squares));
  if (!(length > 0 && length < __builtin_inff())) return false;
  fade(row, width, 1 / length);
  return true;
}

}  // namespace

const LearningKernels learning_kernels_table{subtract, fade, normalise};

}  // namespace pollenfast::POLLENFAST_TARGET
