#include "product.hpp"

#include <algorithm>

namespace pollenfast {

void PackedMatrix::pack(MatrixView<const float> block, std::size_t first_row) {
  const std::size_t depth = shape_.cols;
  for (std::size_t i = 0; i < block.rows; i += kPanel) {
    float* panel = data_.data() + (first_row + i) * depth;
    const std::size_t height = std::min(kPanel, block.rows - i);
    if (height < kPanel) std::fill_n(panel, depth * kPanel, 0.0f);
    // Square pieces keep both the reads and the writes within a few cache lines.
    for (std::size_t start = 0; start < depth; start += kPanel) {
      const std::size_t stop = std::min(depth, start + kPanel);
      for (std::size_t r = 0; r < height; ++r) {
        for (std::size_t d = start; d < stop; ++d) panel[d * kPanel + r] = block(i + r, d);
      }
    }
  }
}

}  // namespace pollenfast
