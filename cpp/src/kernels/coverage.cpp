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

/// Calls step(j, read) for each vector of [begin, end), where read(p) loads the vector at p + j,
/// with zeros past the end.
template <class Step>
POLLENFAST_INLINE void for_each_vector(std::size_t begin, std::size_t end, Step step) {
  std::size_t j = begin;
  for (; j + kLanes <= end; j += kLanes) step(j, [j](const float* p) { return load(p + j); });
  if (j < end) step(j, [j, end](const float* p) { return load_first(p + j, end - j); });
}

Sweep sweep(const float* row, const float* cover, std::size_t n) {
  double total = 0;
  IntVec counts{};
  IntVec non_finite{};
  for (std::size_t begin = 0; begin < n; begin += kRun) {
    Vec sum{};
    for_each_vector(begin, smaller(n, begin + kRun), [&](std::size_t j, auto read) {
      __builtin_prefetch(row + j + kAhead);
      const Vec excess = read(row) - read(cover);
      sum += max(excess, Vec{});
      counts = excess > 0 ? counts + 1 : counts;
      non_finite |= IntVec(excess - excess);  // Zero, or else NaN.
    });
    total += reduce_sum(sum);
  }
  std::size_t survivors = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) survivors += counts[lane];
  return {total * kHeadroom, survivors, lane_bits(non_finite != 0) == 0};
}

void collect(const float* row, const float* cover, std::size_t n, Survivors& out) {
  const Survivors list = out;
  std::size_t size = 0;
  for_each_vector(0, n, [&](std::size_t j, auto read) {
    const Vec values = read(row);
    const unsigned kept = greater(values, read(cover));
    compress(list.columns + size, lane_numbers() + static_cast<std::int32_t>(j), kept);
    size += compress(list.values + size, values, kept);
  });
  out.size = size;
}

double prune(Survivors& survivors, const float* cover) {
  const Survivors list = survivors;
  double total = 0;
  std::size_t size = 0;
  for (std::size_t begin = 0; begin < list.size; begin += kRun) {
    Vec sum{};
    for_each_vector(begin, smaller(list.size, begin + kRun), [&](std::size_t j, auto read) {
      // Lanes past the end read the list's slack, and are sent to column 0 with the value 0.
      const IntVec inside = lane_numbers() < static_cast<std::int32_t>(list.size - j);
      const IntVec columns = load(list.columns + j) & inside;
      const Vec values = read(list.values);
      const Vec excess = values - gather(cover, columns);
      const unsigned kept = greater(excess, Vec{});
      sum += max(excess, Vec{});
      compress(list.columns + size, columns, kept);
      size += compress(list.values + size, values, kept);
    });
    total += reduce_sum(sum);
  }
  survivors.size = size;
  return total * kHeadroom;
}

}  // namespace

const CoverageKernels coverage_kernels_table{sweep, collect, prune};

}  // namespace pollenfast::POLLENFAST_TARGET
