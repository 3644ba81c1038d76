#include "pollenfast/matrix.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace pollenfast {
namespace {
constexpr std::ptrdiff_t kFloatBytes = sizeof(float);
// Column-major input is read in strips this narrow, so that its cache lines serve many rows.
constexpr std::size_t kStripCols = 8;
}  // namespace

InputMatrix::InputMatrix(const void* data, Shape shape, std::ptrdiff_t row_step,
                         std::ptrdiff_t col_step, Converter* converter, bool is_float)
    : data_(static_cast<const std::byte*>(data)),
      shape_(shape),
      row_step_(row_step),
      col_step_(col_step),
      converter_(converter),
      in_place_(is_float && col_step == kFloatBytes && row_step >= 0 &&
                row_step % kFloatBytes == 0 &&
                reinterpret_cast<std::uintptr_t>(data) % alignof(float) == 0) {}

MatrixView<const float> InputMatrix::block(std::size_t begin, std::size_t end,
                                           std::vector<float>& scratch) const {
  const std::size_t n = end - begin, width = cols();
  const std::byte* first = data_ + static_cast<std::ptrdiff_t>(begin) * row_step_;
  if (in_place_) {
    return {reinterpret_cast<const float*>(first), n, width,
            static_cast<std::size_t>(row_step_ / kFloatBytes)};
  }
  if (scratch.size() < n * width) scratch.resize(n * width);
  const bool column_major = n > 1 && std::abs(col_step_) > std::abs(row_step_);
  const std::size_t strip = column_major ? kStripCols : width;
  for (std::size_t j = 0; j < width; j += strip) {
    const std::byte* from = first + static_cast<std::ptrdiff_t>(j) * col_step_;
    for (std::size_t i = 0; i < n; ++i) {
      converter_(from + static_cast<std::ptrdiff_t>(i) * row_step_, col_step_,
                 std::min(strip, width - j), &scratch[i * width + j]);
    }
  }
  return {scratch.data(), n, width};
}

}  // namespace pollenfast
