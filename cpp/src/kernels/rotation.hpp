// Images travel in panels of kPanel, stored [value][kPanel], so each lane works on its own image
// and no result depends on its neighbours. polar_plan.hpp describes a spectrum; here each is
// followed by its energy, the sum of the squares of its (cosine, sine) pairs.
#pragma once

#include <cstdint>

#include "kernels/product.hpp"

namespace pollenfast {

/// Below this share of the two energies, a squared distance has lost half its digits to
/// cancellation, and is measured again from differences.
inline constexpr float kNearShare = 1e-3f;

struct SparseMapView {
  const std::uint32_t* starts;
  const std::uint32_t* sources;
  const float* weights;
  std::size_t outputs;
};

struct PoseSearch {
  const std::uint32_t* band_starts;
  std::size_t bands;
  const float* turns;
  std::size_t n_angles;
  bool flip;
};

/// [row][kPanel] each. A pose is twice its angle bin, plus one if mirrored.
struct Matches {
  float* distances;
  std::int32_t* poses;
};

/// The floats of scratch memory that `match` needs for each band.
inline constexpr std::size_t kMatchScratch = 4 * kTileRows * kPanel;

struct RotationKernels {
  void (*apply_map)(SparseMapView map, const float* panel, float* out);
  void (*append_energy)(const PoseSearch& search, float* panel);
  /// Finds the pose of each spectrum of the panel that is closest to each row. The number of rows
  /// is a multiple of kTileRows.
  void (*match)(const PoseSearch& search, MatrixView<const float> rows, const float* panel,
                float* scratch, Matches out);
};
POLLENFAST_KERNELS(RotationKernels, rotation_kernels)

}  // namespace pollenfast
