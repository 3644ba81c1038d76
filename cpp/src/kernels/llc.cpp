#include "kernels/llc.hpp"

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

// The most sets into which a row's scores are dealt. For a larger k, every atom is listed.
constexpr std::size_t kMostSets = 256;

float offset(const float* row, const float* origin, std::size_t depth, float scale, float* out) {
  Vec squares{};
  const auto put = [&](std::size_t d, Vec difference) {
    const Vec v = difference * scale;
    store(out + d, v);
    squares = fma(v, v, squares);
  };
  std::size_t d = 0;
  for (; d + kLanes <= depth; d += kLanes) put(d, load(row + d) - load(origin + d));
  for (; d < padded(depth); d += kLanes) {
    put(d, d < depth ? load_first(row + d, depth - d) - load_first(origin + d, depth - d) : Vec{});
  }
  return reduce_sum(squares);
}

// The scores are dealt into sets. k of the sets' maxima reach their k-th highest, so the k-th
// highest score does too, and few others do: a bar that is found with no branch on the data.
std::size_t shortlist(float* scores, const float* biases, std::size_t width, std::size_t k,
                      float slack, std::int32_t* listed) {
  const Vec lowest = broadcast(-__FLT_MAX__);
  const std::size_t sets = padded(2 * k) < kMostSets ? padded(2 * k) : kMostSets;
  float maxima[kMostSets];
  for (std::size_t s = 0; s < sets; s += kLanes) {
    Vec highest = lowest;
    for (std::size_t j = s; j < width; j += sets) {
      const Vec score = load(scores + j) - load(biases + j);
      store(scores + j, score);
      highest = max(highest, score);
    }
    store(maxima + s, highest);
  }
  Vec bar = lowest;
  for (std::size_t s = 0; s < sets; s += kLanes) {
    const Vec own = load(maxima + s);
    IntVec reached{};
    for (std::size_t t = 0; t < sets; ++t) reached -= broadcast(maxima[t]) >= own;
    bar = max(bar, reached >= static_cast<std::int32_t>(k) ? own : lowest);
  }
  bar = max(broadcast(reduce_max(bar) - slack), lowest);
  std::size_t count = 0;
  for (std::size_t j = 0; j < width; j += kLanes) {
    count += compress(listed + count, lane_numbers() + static_cast<std::int32_t>(j),
                      at_least(load(scores + j), bar));
  }
  return count;
}

void gram(MatrixView<const float> rows, double* out) {
  const std::size_t count = rows.rows, width = rows.cols;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      Vec sum{};
      for (std::size_t d = 0; d < width; d += kLanes)
        sum = fma(load(rows.row(i) + d), load(rows.row(j) + d), sum);
      out[i * count + j] = reduce_sum(sum);
    }
  }
}

}  // namespace

const LlcKernels llc_kernels_table{offset, shortlist, gram};

}  // namespace pollenfast::POLLENFAST_TARGET
