#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dispatch.hpp"

namespace pollenfast {

// Eight of the widest vectors: enough independent sums to hide an addition's latency.
inline constexpr std::size_t kSlabWidth = 128;

/// A histogram's bin that is not zero. `offset` is where that bin's row starts in a slab.
struct FilledBin {
  std::uint32_t offset;
  float value;
};

struct IntersectionKernels {
  /// A slab holds kSlabWidth histograms, transposed: a row for each bin. For each i < n_rows, adds
  /// their intersections with bins [starts[i], starts[i + 1]) to the i-th kSlabWidth of `sums`.
  void (*add_minima)(const FilledBin* bins, const std::size_t* starts, std::size_t n_rows,
                     const float* slab, float* sums);
};
POLLENFAST_KERNELS(IntersectionKernels, intersection_kernels)

}  // namespace pollenfast
