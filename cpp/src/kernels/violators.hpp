// Finds the atoms whose gradients exceed their bounds the most, without sorting them.
#pragma once

#include "kernels/lasso.hpp"
#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {

// Atoms are dealt into kCandidates bins. About kCandidates of them lie above the worst of the bin
// that this many bins surpass.
inline constexpr int kBinsAboveCut = kCandidates * 5 / 8;
// Halvings of the cut when too many lie above it; ties could go on for ever.
inline constexpr int kHalvings = 12;

struct Violators {
  std::size_t count;  ///< At most kCandidates, and 0 only if no atom exceeds its bound.
  float cut;          ///< They all exceed it by more than this.
};

/// Keeps the atoms whose excess is above `cut`, and returns their number.
POLLENFAST_INLINE std::size_t keep_above(float cut, std::size_t count, float* excesses,
                                         std::int32_t* atoms) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; i += kLanes) {
    const Vec excess = load(excesses + i);
    const unsigned bits = greater(excess, broadcast(cut));
    compress(excesses + kept, excess, bits);
    kept += compress(atoms + kept, load(atoms + i), bits);
  }
  return kept;
}

/// Raises the cut, towards `high`, until few enough atoms are above it.
POLLENFAST_INLINE Violators thin_out(Violators found, float high, float* excesses,
                                     std::int32_t* atoms) {
  for (int round = 0; found.count > kCandidates && round < kHalvings; ++round) {
    // The excesses crowd just above the cut.
    const float cut = found.cut + (high - found.cut) / (round < 2 ? 8 : 2);
    store(excesses + found.count, Vec{});
    std::size_t above = 0;
    for (std::size_t i = 0; i < found.count; i += kLanes) {
      above += __builtin_popcount(greater(load(excesses + i), broadcast(cut)));
    }
    if (above < kCandidates * 3 / 4) {
      high = cut;
    } else {
      found = {keep_above(cut, found.count, excesses, atoms), cut};
    }
  }
  return {found.count < kCandidates ? found.count : kCandidates, found.cut};
}

/// Writes the worst of `width` atoms to `atoms`, given excess_from(k), the excesses of a vector of
/// them. Both arrays have room for width + kCandidates.
template <class Excess>
POLLENFAST_INLINE Violators find_violators(std::size_t width, Excess excess_from, float* excesses,
                                           std::int32_t* atoms) {
  constexpr std::size_t vecs = kCandidates / kLanes;
  Vec bins[vecs] = {}, worst{}, cuts{};
  for (std::size_t first = 0; first < width; first += kCandidates) {
#pragma GCC unroll 8
    for (std::size_t v = 0; v < vecs; ++v) {
      const std::size_t k = first + v * kLanes;
      if (k >= width) break;
      const Vec excess = excess_from(k);
      store(excesses + k, excess);
      bins[v] = max(excess, bins[v]);
    }
  }
  for (const Vec bin : bins) worst = max(bin, worst);
  if (!greater(worst, Vec{})) return {};

  float others[kCandidates];
  for (std::size_t v = 0; v < vecs; ++v) store(others + v * kLanes, bins[v]);
  for (const Vec bin : bins) {
    IntVec above[2] = {};
    for (std::size_t i = 0; i < kCandidates; i += 2) {
      above[0] = others[i] > bin ? above[0] + 1 : above[0];
      above[1] = others[i + 1] > bin ? above[1] + 1 : above[1];
    }
    cuts = max(above[0] + above[1] >= kBinsAboveCut ? bin : Vec{}, cuts);
  }

  Violators found{0, reduce_max(cuts)};
  IntVec numbers = lane_numbers();
  for (std::size_t k = 0; k < width; k += kLanes, numbers += kLanes) {
    const unsigned bits = greater(load(excesses + k), broadcast(found.cut));
    found.count += compress(atoms + found.count, numbers, bits);
  }
  if (found.count <= kCandidates) return found;
  for (std::size_t i = 0; i < found.count; ++i) excesses[i] = excesses[atoms[i]];
  return thin_out(found, reduce_max(worst), excesses, atoms);
}

}  // namespace pollenfast::POLLENFAST_TARGET
