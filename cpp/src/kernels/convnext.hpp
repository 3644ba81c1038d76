// The steps of ConvNeXt. Each fills a range of the cells of a stack of grids, on this thread.
#pragma once

#include <cstdint>

#include "kernels/product.hpp"

namespace pollenfast {
namespace convnext {

inline constexpr std::size_t kColours = 3, kStemSide = 4, kWindowSide = 7, kExpansion = 4;

/// A block's hidden layer is made and used up in slices this wide, which stay in L2.
inline constexpr std::size_t kHiddenSlice = 384;

/// Grids one after another, each row by row, with a cell's channels side by side. Grids of floats
/// have a multiple of kPanel channels.
template <class T>
struct Grids {
  T* data = nullptr;
  std::size_t count = 0, height = 0, width = 0, channels = 0;

  [[gnu::always_inline]] std::size_t cells() const { return count * height * width; }
  [[gnu::always_inline]] T* cell(std::size_t i) const { return data + i * channels; }
};

/// Cells [begin, end), counted through the whole stack.
struct Cells {
  std::size_t begin, end;
};

/// x · scale + shift, channel by channel.
struct Affine {
  const float* scale;
  const float* shift;
};

/// A convolution whose stride is its side, with its LayerNorm. Its depth runs (y, x, channel).
struct Merge {
  PackedView weights;
  const float* bias;
  Affine norm;
};

struct Block {
  const float* window;  // (kWindowSide², channels)
  const float* window_bias;
  Affine norm;
  PackedView expand;
  const float* expand_bias;
  const PackedView* project;  // One for each slice of the hidden layer.
  const float* project_bias;
  const float* layer_scale;
};

/// The most floats of scratch memory that a step needs for each cell that it fills.
[[gnu::always_inline]] constexpr std::size_t scratch_per_cell(std::size_t channels) {
  return 2 * channels + kHiddenSlice;
}

}  // namespace convnext

struct ConvNextKernels {
  using Cells = convnext::Cells;
  using Floats = convnext::Grids<float>;

  /// Standardises the levels by `colours`, merges squares of kStemSide, then normalises.
  void (*stem)(const convnext::Merge&, convnext::Affine colours,
               convnext::Grids<const std::uint8_t> in, Floats out, Cells, float* scratch);
  /// Normalises, then merges squares of 2 × 2 cells.
  void (*downsample)(const convnext::Merge&, Floats in, Floats out, Cells, float* scratch);
  void (*block)(const convnext::Block&, Floats in, Floats out, Cells, float* scratch);
  /// out = x / max(1, ‖x‖) for each cell x.
  void (*cap_length)(Floats in, Floats out, Cells);
};
POLLENFAST_KERNELS(ConvNextKernels, convnext_kernels)

}  // namespace pollenfast
