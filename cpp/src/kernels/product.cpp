#include "kernels/tile.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

void multiply(MatrixView<const float> a, PackedView b, MatrixView<float> out) {
  for_each_product(
      a, b, [out](std::size_t i, std::size_t j, Vec sums) { store_within(out, i, j, sums); });
}

}  // namespace

const ProductKernels product_kernels_table{multiply};

}  // namespace pollenfast::POLLENFAST_TARGET
