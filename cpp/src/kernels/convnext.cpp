#include "kernels/convnext.hpp"

#include "kernels/tile.hpp"

namespace pollenfast::POLLENFAST_TARGET {
namespace {

using namespace convnext;

constexpr float kNormEpsilon = 1e-6f;
constexpr std::size_t kReach = kWindowSide / 2;
// This many sums, a row of the window and one input fill 16 registers.
constexpr std::size_t kRun = 8;

/// x Φ(x) = max(x, 0) - |x| Φ(-|x|), within 1e-6. By Abramowitz and Stegun's formula 7.1.28,
/// erfc(t) is 1 / p(t)¹⁶, which needs no exponential.
POLLENFAST_INLINE Vec gelu(Vec x) {
  constexpr double r = 0.7071067811865476;  // Φ(-t) = erfc(r t) / 2.
  constexpr float p[] = {1,
                         0.0705230784 * r,
                         0.0422820123 / 2,
                         0.0092705272 * r / 2,
                         0.0001520143 / 4,
                         0.0002765672 * r / 4,
                         0.0000430638 / 8};
  // Past 6 the tail is under 1e-7, and would end in subnormal numbers, which are slow.
  const Vec t = min(abs(x), broadcast(6));
  Vec power = broadcast(p[6]);
  for (int i = 5; i >= 0; --i) power = fma(power, t, broadcast(p[i]));
  for (int i = 0; i < 4; ++i) power *= power;
  return fma(t / power, broadcast(-0.5f), max(Vec{}, x));
}

POLLENFAST_INLINE float squared_distance(const float* x, std::size_t channels, float centre) {
  Vec sum{};
  for (std::size_t c = 0; c < channels; c += kLanes) {
    const Vec difference = load(x + c) - centre;
    sum = fma(difference, difference, sum);
  }
  return reduce_sum(sum);
}

/// `out` may be `x`.
POLLENFAST_INLINE void layer_norm(const float* x, std::size_t channels, Affine norm, float* out) {
  Vec sum{};
  for (std::size_t c = 0; c < channels; c += kLanes) sum += load(x + c);
  const float mean = reduce_sum(sum) / channels;
  const float variance = squared_distance(x, channels, mean) / channels;
  const float gain = 1 / __builtin_sqrtf(variance + kNormEpsilon);
  for (std::size_t c = 0; c < channels; c += kLanes) {
    store(out + c, fma((load(x + c) - mean) * gain, load(norm.scale + c), load(norm.shift + c)));
  }
}

/// Lays each square of Side × Side cells out as a row, through read(cell, to), and multiplies.
template <std::size_t Side, class T, class Read>
void merge_squares(const Merge& merge, Grids<T> in, Grids<float> out, Cells cells, float* scratch,
                   Read read) {
  float* to = scratch;
  for (std::size_t i = cells.begin; i < cells.end; ++i) {
    const std::size_t line = i / out.width;
    const std::size_t top = line / out.height * in.height + line % out.height * Side;
    for (std::size_t k = 0; k < Side * Side; ++k, to += in.channels) {
      read(in.cell((top + k / Side) * in.width + i % out.width * Side + k % Side), to);
    }
  }
  for_each_product({scratch, cells.end - cells.begin, merge.weights.depth}, merge.weights,
                   [=, bias = merge.bias](std::size_t i, std::size_t j, Vec sums) {
                     store(out.cell(cells.begin + i) + j, sums + load(bias + j));
                   });
}

void stem(const Merge& merge, Affine colours, Grids<const std::uint8_t> in, Grids<float> out,
          Cells cells, float* scratch) {
  merge_squares<kStemSide>(merge, in, out, cells, scratch, [=](const std::uint8_t* rgb, float* to) {
    for (std::size_t c = 0; c < kColours; ++c) to[c] = rgb[c] * colours.scale[c] + colours.shift[c];
  });
  for (std::size_t i = cells.begin; i < cells.end; ++i) {
    layer_norm(out.cell(i), out.channels, merge.norm, out.cell(i));
  }
}

void downsample(const Merge& merge, Grids<float> in, Grids<float> out, Cells cells,
                float* scratch) {
  merge_squares<2>(merge, in, out, cells, scratch,
                   [&](const float* x, float* to) { layer_norm(x, in.channels, merge.norm, to); });
}

/// The depthwise convolution at up to kRun cells of one line, from cell `first`. Each input is
/// loaded once, for all the windows that hold it.
void convolve_run(const Block& block, Grids<float> in, std::size_t first, std::size_t count,
                  float* out) {
  const std::size_t channels = in.channels, line = first / in.width;
  const std::size_t x = first % in.width, y = line % in.height;
  for (std::size_t c = 0; c < channels; c += kLanes) {
    Vec sums[kRun];
#pragma GCC unroll 8
    for (Vec& sum : sums) sum = load(block.window_bias + c);
    for (std::size_t dy = 0; dy < kWindowSide; ++dy) {
      if (y + dy - kReach >= in.height) continue;  // Above the grid, the difference wraps round.
      const float* source = in.cell((line + dy - kReach) * in.width) + c;
      Vec taps[kWindowSide];
#pragma GCC unroll 7
      for (std::size_t dx = 0; dx < kWindowSide; ++dx) {
        taps[dx] = load(block.window + (dy * kWindowSide + dx) * channels + c);
      }
#pragma GCC unroll 14
      for (std::size_t i = 0; i < kRun + kWindowSide - 1; ++i) {
        if (x + i - kReach >= in.width) continue;
        const Vec value = load(source + (x + i - kReach) * channels);
#pragma GCC unroll 7
        for (std::size_t dx = 0; dx < kWindowSide; ++dx) {
          if (i - dx < kRun) sums[i - dx] = fma(value, taps[dx], sums[i - dx]);
        }
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kRun; ++i) {
      if (i < count) store(out + i * channels + c, sums[i]);
    }
  }
}

void block(const Block& block, Grids<float> in, Grids<float> out, Cells cells, float* scratch) {
  const std::size_t n = cells.end - cells.begin, channels = in.channels;
  float* const mixed = scratch;
  float* const hidden = scratch + n * channels;
  float* const result = out.cell(cells.begin);

  for (std::size_t i = 0, run; i < n; i += run) {
    run = in.width - (cells.begin + i) % in.width;
    if (run > kRun) run = kRun;
    if (run > n - i) run = n - i;
    convolve_run(block, in, cells.begin + i, run, mixed + i * channels);
  }
  for (std::size_t i = 0; i < n; ++i) {
    layer_norm(mixed + i * channels, channels, block.norm, mixed + i * channels);
    for (std::size_t c = 0; c < channels; c += kLanes) {
      store(result + i * channels + c,
            fma(load(block.layer_scale + c), load(block.project_bias + c),
                load(in.cell(cells.begin + i) + c)));
    }
  }
  for (std::size_t start = 0; start < block.expand.rows; start += kHiddenSlice) {
    for_each_product({mixed, n, channels}, block.expand.slice(start, start + kHiddenSlice),
                     [=, bias = block.expand_bias + start](std::size_t i, std::size_t j, Vec sums) {
                       store(hidden + i * kHiddenSlice + j, gelu(sums + load(bias + j)));
                     });
    for_each_product({hidden, n, kHiddenSlice}, block.project[start / kHiddenSlice],
                     [=, scale = block.layer_scale](std::size_t i, std::size_t j, Vec sums) {
                       float* sum = result + i * channels + j;
                       store(sum, fma(sums, load(scale + j), load(sum)));
                     });
  }
}

void cap_length(Grids<float> in, Grids<float> out, Cells cells) {
  for (std::size_t i = cells.begin; i < cells.end; ++i) {
    const float squared = squared_distance(in.cell(i), in.channels, 0);
    const float gain = squared < 1 ? 1 : 1 / __builtin_sqrtf(squared);
    for (std::size_t c = 0; c < in.channels; c += kLanes) {
      store(out.cell(i) + c, load(in.cell(i) + c) * gain);
    }
  }
}

}  // namespace

const ConvNextKernels convnext_kernels_table{stem, downsample, block, cap_length};

}  // namespace pollenfast::POLLENFAST_TARGET
