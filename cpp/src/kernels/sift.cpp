#include "kernels/sift.hpp"

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

// Lowe's cap on an entry of a unit descriptor, which keeps one strong edge from ruling it.
constexpr float kCap = 0.2f;
// Stands in for a zero divisor; its square is still a normal float.
constexpr float kTiny = 1e-18f;

PixelRange range(MatrixView<const float> image) {
  const Vec first = broadcast(image.data[0]);
  Vec low = first, high = first;
  for (std::size_t y = 0; y < image.rows; ++y) {
    const float* row = image.data + y * image.stride;
    for (std::size_t x = 0; x < image.cols; x += kLanes) {
      const std::size_t left = image.cols - x;
      const Vec v = left >= kLanes                                     ? load(row + x)
                    : lane_numbers() < static_cast<std::int32_t>(left) ? load_first(row + x, left)
                                                                       : first;
      low = min(low, v);
      high = max(high, v);
    }
  }
  return {reduce_min(low), reduce_max(high)};
}

void stretch(const float* pixels, std::size_t n, PixelRange range, float* out) {
  const float extent = range.high > range.low ? range.high - range.low : 1;
  for (std::size_t x = 0; x < n; ++x) out[x] = (pixels[x] - range.low) / extent;
}

void filter(const float* const* rows, Taps taps, std::size_t n, float* out) {
  for (std::size_t x = 0; x < n; x += kLanes) {
    Vec sum{};
    for (std::size_t t = 0; t < taps.size; ++t)
      sum = fma(broadcast(taps.weights[t]), load(rows[t] + x), sum);
    store(out + x, sum);
  }
}

/// atan2(y, x) in eighths of a turn, from 0 to 8.
POLLENFAST_INLINE Vec eighths(Vec y, Vec x) {
  // Abramowitz and Stegun, 4.4.47: atan(r) / r on [0, 1], good to 1e-5.
  constexpr float kSeries[] = {0.0208351f, -0.0851330f, 0.1801410f, -0.3302995f, 0.9998660f};
  constexpr float kEighthsARadian = 1.27323954f;
  const Vec ratio = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), broadcast(kTiny));
  Vec series{};
  for (const float term : kSeries) series = fma(series, ratio * ratio, broadcast(term));
  Vec angle = series * ratio * kEighthsARadian;
  angle = abs(y) > abs(x) ? 2 - angle : angle;
  angle = x < 0 ? 4 - angle : angle;
  return y < 0 ? 8 - angle : angle;
}

void gradients(const float* above, const float* row, const float* below, std::size_t n,
               float* magnitudes, float* angles) {
  for (std::size_t x = 0; x < n; x += kLanes) {
    const Vec across = load(row + x + 1) - load(row + x - 1);
    const Vec down = load(below + x) - load(above + x);
    store(magnitudes + x, 0.5f * sqrt(fma(across, across, down * down)));
    store(angles + x, eighths(down, across));
  }
}

// Every orientation is weighed at every pixel, which is faster than scattering to the two that
// count: the eight sums stay in registers.
void bin(const float* const* rows, std::size_t to_angles, Taps taps, MatrixView<float> planes) {
  for (std::size_t x = 0; x < planes.cols; x += kLanes) {
    Vec sums[kSiftBins] = {};
    for (std::size_t t = 0; t < taps.size; ++t) {
      const Vec weight = taps.weights[t] * load(rows[t] + x), angle = load(rows[t] + to_angles + x);
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kSiftBins; ++k) {
        const Vec apart = k == 0 ? min(angle, 8 - angle) : abs(angle - static_cast<float>(k));
        sums[k] = fma(weight, max(1 - apart, Vec{}), sums[k]);
      }
    }
    for (std::size_t k = 0; k < kSiftBins; ++k) store(planes.data + k * planes.stride + x, sums[k]);
  }
}

void pick(MatrixView<const float> planes, std::size_t step, std::size_t cell,
          MatrixView<float> strips) {
  for (std::size_t i = 0; i < strips.rows; ++i) {
    float* strip = strips.data + i * strips.stride;
    for (std::size_t j = 0; j < kSiftCells; ++j) {
      const float* column = planes.data + i * step + j * cell;
      for (std::size_t k = 0; k < kSiftBins; ++k)
        strip[j * kSiftBins + k] = column[k * planes.stride];
    }
  }
}

void normalise(MatrixView<float> histograms, float contrast) {
  constexpr std::size_t kVectors = kSiftCells * kSiftStrip / kLanes;
  for (std::size_t i = 0; i < histograms.rows; ++i) {
    float* row = histograms.data + i * histograms.stride;
    const auto capped_length = [row](float cap) {
      Vec squares{};
      for (std::size_t v = 0; v < kVectors; ++v) {
        const Vec entries = min(load(row + v * kLanes), broadcast(cap));
        squares = fma(entries, entries, squares);
      }
      return __builtin_sqrtf(reduce_sum(squares)) + kTiny;
    };
    const float length = capped_length(__builtin_inff()), cap = kCap * length;
    const float gain = (length < contrast ? length / contrast : 1) / capped_length(cap);
    for (std::size_t v = 0; v < kVectors; ++v)
      store(row + v * kLanes, gain * min(load(row + v * kLanes), broadcast(cap)));
  }
}

}  // namespace

const SiftKernels sift_kernels_table{range, stretch, filter, gradients, bin, pick, normalise};

}  // namespace pollenfast::POLLENFAST_TARGET
