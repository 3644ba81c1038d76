#include "kernels/scan.hpp"

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

bool all_within(MatrixView<const float> block, float low, float high) {
  if (block.stride == block.cols) block = {block.data, 1, block.rows * block.cols};
  unsigned inside = kAllLanes;
  const auto test = [&](Vec v) {
    inside &= at_least(v, broadcast(low)) & at_least(broadcast(high), v);
  };
  for (std::size_t i = 0; i < block.rows; ++i) {
    std::size_t j = 0;
    for (; j + kLanes <= block.cols; j += kLanes) test(load(block.row(i) + j));
    if (j < block.cols) test(load_first(block.row(i) + j, block.cols - j));
  }
  return inside == kAllLanes;
}

}  // namespace

const ScanKernels scan_kernels_table{all_within};

}  // namespace pollenfast::POLLENFAST_TARGET
