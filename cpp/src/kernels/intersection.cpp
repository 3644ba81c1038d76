#include "kernels/intersection.hpp"

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

constexpr std::size_t kVectors = 8;
static_assert(kSlabWidth % (kVectors * kLanes) == 0);

// Lanes run over histograms, not bins, so an empty bin is skipped for all of them at once, and
// each sum takes its terms in the order of the bins on every instruction set.
void add_minima(const FilledBin* bins, const std::size_t* starts, std::size_t n_rows,
                const float* slab, float* sums) {
  for (std::size_t first = 0; first < kSlabWidth; first += kVectors * kLanes) {
    for (std::size_t i = 0; i < n_rows; ++i) {
      Vec tile[kVectors] = {};
      for (std::size_t b = starts[i]; b < starts[i + 1]; ++b) {
        const Vec value = broadcast(bins[b].value);
        const float* others = slab + bins[b].offset + first;
#pragma GCC unroll 8
        for (std::size_t v = 0; v < kVectors; ++v) tile[v] += min(value, load(others + v * kLanes));
      }
      float* to = sums + i * kSlabWidth + first;
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kVectors; ++v) {
        store(to + v * kLanes, load(to + v * kLanes) + tile[v]);
      }
    }
  }
}

}  // namespace

const IntersectionKernels intersection_kernels_table{add_minima};

}  // namespace pollenfast::POLLENFAST_TARGET
