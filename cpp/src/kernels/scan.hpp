#pragma once

#include "kernels/dispatch.hpp"
#include "pollenfast/matrix.hpp"

namespace pollenfast {

struct ScanKernels {
  /// Whether every entry lies in [low, high], which must hold 0. NaN lies outside.
  bool (*all_within)(MatrixView<const float> block, float low, float high);
};
POLLENFAST_KERNELS(ScanKernels, scan_kernels)

}  // namespace pollenfast
