#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dispatch.hpp"

namespace pollenfast {

/// The entries of one row that exceed the cover, by rising column.
struct Survivors {
  std::int32_t* columns = nullptr;
  float* values = nullptr;
  std::size_t size = 0;
};

/// The columns that one word of marks stands for.
inline constexpr std::size_t kMarkBits = 64;

/// The kernels may touch this many entries past the last survivor.
inline constexpr std::size_t kSurvivorSlack = 16;

struct Sweep {
  double bound;           ///< At least the sum of max(entry - cover, 0), whatever the rounding.
  double sum;             ///< The same under an empty cover; from `sweep_and_sum` only.
  std::size_t survivors;  ///< How many entries exceed the cover.
  bool finite;            ///< Whether every entry - cover is finite.
};

struct CoverageKernels {
  /// Reads a whole row, and sets a bit of `marks` for each survivor.
  Sweep (*sweep)(const float* row, const float* cover, std::size_t n, std::uint64_t* marks);
  Sweep (*sweep_and_sum)(const float* row, const float* cover, std::size_t n, std::uint64_t* marks);
  /// Fills `out` with the entries that a sweep marked.
  void (*collect)(const float* row, const std::uint64_t* marks, std::size_t n, Survivors& out);
  /// Drops the entries that no longer exceed the cover, and returns a bound as `sweep` does.
  double (*prune)(Survivors& list, const float* cover);
};
POLLENFAST_KERNELS(CoverageKernels, coverage_kernels)

}  // namespace pollenfast
