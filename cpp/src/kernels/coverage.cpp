// Upper bounds on facility location's gains. They are summed in float32, in whichever order is
// fastest, and then raised by more than rounding can have taken off.
#include "kernels/coverage.hpp"

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

static_assert(kLanes <= kSurvivorSlack);

// Lanes are emptied into a double after this many additions, which limits their error.
constexpr std::size_t kRun = 128 * kLanes;
// Twice the error of 128 additions, a subtraction and a reduction, at 2^-24 each.
constexpr double kHeadroom = 1 + 0x1p-16;

// The processor's own prefetching stops at each 4 KiB page; this reaches into the next one.
constexpr std::size_t kAhead = 1024;

POLLENFAST_INLINE std::size_t smaller(std::size_t a, std::size_t b) { return a < b ? a : b; }

POLLENFAST_INLINE void prefetch(const void* begin, std::size_t bytes) {
  for (std::size_t b = 0; b < bytes; b += 64)
    __builtin_prefetch(static_cast<const char*>(begin) + b);
}

template <bool kAlsoSum>
Sweep sweep(const float* row, const float* cover, std::size_t n, std::uint64_t* marks) {
  prefetch(row, smaller(n, kAhead) * sizeof(float));
  double total = 0, plain_total = 0;
  std::size_t survivors = 0;
  IntVec non_finite{};
  for (std::size_t j = 0; j < n;) {
    Vec sum{}, plain_sum{};
    const auto add = [&](Vec entries, Vec covered) {
      const Vec excess = entries - covered;
      if constexpr (kAlsoSum) plain_sum += max(entries, Vec{});
      sum += max(excess, Vec{});
      non_finite |= IntVec(excess - excess);  // Zero, or else NaN.
      return std::uint64_t{greater(excess, Vec{})};
    };
    for (const std::size_t end = smaller(n, j + kRun); j < end; j += kMarkBits) {
      if (j + kAhead < n) prefetch(row + j + kAhead, kMarkBits * sizeof(float));
      std::uint64_t word = 0;
      if (j + kMarkBits <= n) {
        for (std::size_t b = 0; b < kMarkBits; b += kLanes) {
          word |= add(load(row + j + b), load(cover + j + b)) << b;
        }
      } else {
        for (std::size_t b = 0; j + b < n; b += kLanes) {
          const std::size_t left = smaller(n - j - b, kLanes);
          word |= add(load_first(row + j + b, left), load_first(cover + j + b, left)) << b;
        }
      }
      *marks++ = word;
      survivors += __builtin_popcountll(word);
    }
    total += reduce_sum(sum);
    plain_total += reduce_sum(plain_sum);
  }
  return {total * kHeadroom, plain_total * kHeadroom, survivors, lane_bits(non_finite != 0) == 0};
}

void collect(const float* row, const std::uint64_t* marks, std::size_t n, Survivors& out) {
  // Writing this many columns whether or not the word has them spares a mispredicted branch.
  constexpr std::size_t kBurst = 8;
  static_assert(kBurst <= kSurvivorSlack);
  constexpr std::uint64_t kLastBit = std::uint64_t{1} << (kMarkBits - 1);
  const Survivors list = out;
  std::size_t size = 0;
  for (std::size_t j = 0; j < n; j += kMarkBits) {
    std::uint64_t word = *marks++;
    std::int32_t* next = list.columns + size;
    size += __builtin_popcountll(word);
    do {
      for (std::size_t b = 0; b < kBurst; ++b, word &= word - 1) {
        *next++ = static_cast<std::int32_t>(j + __builtin_ctzll(word | kLastBit));
      }
    } while (word);
  }
  for (std::size_t e = 0; e < size; ++e) list.values[e] = row[list.columns[e]];
  out.size = size;
}

double prune(Survivors& survivors, const float* cover) {
  const Survivors list = survivors;
  prefetch(list.columns, smaller(list.size, kAhead) * sizeof(std::int32_t));
  prefetch(list.values, smaller(list.size, kAhead) * sizeof(float));
  double total = 0;
  std::size_t size = 0;
  for (std::size_t j = 0; j < list.size;) {
    Vec sum{};
    for (const std::size_t end = smaller(list.size, j + kRun); j < end; j += kLanes) {
      // Lanes past the end read the list's slack, and are sent to column 0 with the value 0.
      const IntVec inside = lane_numbers() < static_cast<std::int32_t>(list.size - j);
      const IntVec columns = load(list.columns + j) & inside;
      const Vec values = Vec(IntVec(load(list.values + j)) & inside);
      const Vec excess = values - gather(cover, columns);
      const unsigned kept = greater(excess, Vec{});
      sum += max(excess, Vec{});
      compress(list.columns + size, columns, kept);
      size += compress(list.values + size, values, kept);
    }
    total += reduce_sum(sum);
  }
  survivors.size = size;
  return total * kHeadroom;
}

}  // namespace

const CoverageKernels coverage_kernels_table{sweep<false>, sweep<true>, collect, prune};

}  // namespace pollenfast::POLLENFAST_TARGET
