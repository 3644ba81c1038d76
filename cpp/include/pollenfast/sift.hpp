// Dense SIFT descriptors. Bad input throws std::invalid_argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "pollenfast/execution.hpp"
#include "pollenfast/matrix.hpp"

namespace pollenfast {

/// A descriptor holds 4 rows of 4 cells of 8 orientations.
inline constexpr std::size_t kSiftLength = 128;

struct SiftOptions {
  /// Pixels from one patch to the next.
  std::int64_t step = 8;
  /// The side of a patch in pixels: a multiple of 4, at most 1,024.
  std::int64_t patch = 16;
  /// Histograms shorter than this, with the image's range as 1, give a descriptor shorter than 1.
  double contrast = 0.025;
  /// Centre a patch on every step x step tile, instead of keeping patches inside the image.
  bool pad = false;
};

/// The rows and columns of patches on an image, at least one of each. The grid is centred.
Shape sift_grid(Shape image, const SiftOptions&);

/// The caller's memory, with a row for each patch: image after image, each grid row by row.
struct SiftDescriptors {
  MatrixView<float> features;
  /// Each patch's centre (x, y), as shares of its image's width and height.
  MatrixView<float> positions;
};

/// Describes grey images, which may differ in shape, by upright SIFT on a regular grid.
void dense_sift(std::span<const InputMatrix> images, const SiftOptions&, const SiftDescriptors& out,
                const Execution& = {});

}  // namespace pollenfast
