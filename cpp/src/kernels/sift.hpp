// The steps of dense SIFT, each on one row. Rows of n floats are read and written in whole
// vectors, so each needs room for kSiftSlack more.
#pragma once

#include <cstddef>

#include "kernels/dispatch.hpp"
#include "pollenfast/matrix.hpp"

namespace pollenfast {

inline constexpr std::size_t kSiftSlack = 16;
inline constexpr std::size_t kSiftBins = 8, kSiftCells = 4;
/// The floats in one row of a descriptor's cells.
inline constexpr std::size_t kSiftStrip = kSiftCells * kSiftBins;

struct PixelRange {
  float low, high;
};

/// The weights of a sum over `size` rows.
struct Taps {
  const float* weights;
  std::size_t size;
};

struct SiftKernels {
  PixelRange (*range)(MatrixView<const float> image);
  /// Maps the range onto [0, 1]. `pixels` needs no slack.
  void (*stretch)(const float* pixels, std::size_t n, PixelRange, float* out);
  /// out[x] = sum of weights[t] * rows[t][x].
  void (*filter)(const float* const* rows, Taps, std::size_t n, float* out);
  /// Central differences, which read row[-1] and row[n]. Angles are in eighths of a turn.
  void (*gradients)(const float* above, const float* row, const float* below, std::size_t n,
                    float* magnitudes, float* angles);
  /// Shares each magnitude between its two nearest orientations, and sums the rows of each
  /// orientation into a row of `planes`. Each of `rows` has its angles `to_angles` floats on.
  void (*bin)(const float* const* rows, std::size_t to_angles, Taps, MatrixView<float> planes);
  /// Row i of `strips` gets the cells at columns i * step + {0, 1, 2, 3} * cell of the planes.
  void (*pick)(MatrixView<const float> planes, std::size_t step, std::size_t cell,
               MatrixView<float> strips);
  /// Turns histograms into descriptors, in place.
  void (*normalise)(MatrixView<float> histograms, float contrast);
};
POLLENFAST_KERNELS(SiftKernels, sift_kernels)

}  // namespace pollenfast
