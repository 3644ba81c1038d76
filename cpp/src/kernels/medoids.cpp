#include "kernels/medoids.hpp"

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

std::size_t list_below(const float* row, const float* limits, std::size_t n, std::int32_t* out) {
  std::size_t count = 0, j = 0;
  const auto keep = [&](Vec values, Vec bounds) {
    const IntVec places = static_cast<std::int32_t>(j) + lane_numbers();
    count += compress(out + count, places, greater(bounds, values));
  };
  for (; j + kLanes <= n; j += kLanes) keep(load(row + j), load(limits + j));
  if (j < n) keep(load_first(row + j, n - j), load_first(limits + j, n - j));
  return count;
}

}  // namespace

const MedoidKernels medoid_kernels_table{list_below};

}  // namespace pollenfast::POLLENFAST_TARGET
