#include "checks.hpp"

#include <limits>

#include "kernels/scan.hpp"

namespace pollenfast {
namespace {

constexpr float kLargest = std::numeric_limits<float>::max();

void require_at_least(float low, std::string_view rule, std::string_view name,
                      MatrixView<const float> block, std::size_t first_row) {
  if (scan_kernels().all_within(block, low, kLargest)) return;
  for (std::size_t i = 0; i < block.rows; ++i) {
    for (std::size_t j = 0; j < block.cols; ++j) {
      if (const float value = block(i, j); !(value >= low && value <= kLargest)) {
        refuse(name, " must be ", rule, ", but ", name, '[', first_row + i, ", ", j, "] is ",
               value != value ? "NaN" : sentence(value));
      }
    }
  }
}

}  // namespace

void require_finite(std::string_view name, MatrixView<const float> block, std::size_t first_row) {
  require_at_least(-kLargest, "finite in float32", name, block, first_row);
}

void require_non_negative(std::string_view name, MatrixView<const float> block,
                          std::size_t first_row) {
  require_at_least(0, "finite and not negative", name, block, first_row);
}

void require_non_negative(std::string_view name, double value) {
  if (!is_non_negative(value)) {
    refuse(name, " must be finite and not negative, but is ", value);
  }
}

}  // namespace pollenfast
