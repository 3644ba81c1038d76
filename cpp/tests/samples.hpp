// Matrices for the tests.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "pollenfast/matrix.hpp"

namespace pollenfast::test {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Indices = std::vector<std::int64_t>;

/// Owns exactly rows × cols values, so that AddressSanitizer sees a read past the last one.
struct Matrix {
  std::size_t rows;
  std::size_t cols;
  Floats values = Floats(rows * cols);

  float operator()(std::size_t i, std::size_t j) const { return values[i * cols + j]; }
  MatrixView<float> view() { return {values.data(), rows, cols}; }
  MatrixView<const float> view() const { return {values.data(), rows, cols}; }
  operator InputMatrix() const { return view(); }
};

/// Uniform on [low, 1), and the same with every standard library.
inline Matrix random_matrix(std::size_t rows, std::size_t cols, unsigned seed, float low = -1) {
  std::mt19937 engine(seed);
  Matrix matrix{rows, cols};
  for (float& value : matrix.values) value = low + (1 - low) * (engine() >> 8) / (1 << 24);
  return matrix;
}

/// 0, 1, …, period − 1, 0, 1, …
inline Indices cycle(std::size_t n, std::size_t period) {
  Indices numbers(n);
  for (std::size_t i = 0; i < n; ++i) numbers[i] = i % period;
  return numbers;
}

inline double distance(const Matrix& points, std::size_t a, std::size_t b) {
  double sum = 0;
  for (std::size_t j = 0; j < points.cols; ++j) {
    const double step = double{points(a, j)} - points(b, j);
    sum += step * step;
  }
  return std::sqrt(sum);
}

inline Matrix all_distances(const Matrix& points) {
  Matrix distances{points.rows, points.rows};
  for (std::size_t a = 0; a < points.rows; ++a) {
    for (std::size_t b = 0; b < points.rows; ++b) distances.view()(a, b) = distance(points, a, b);
  }
  return distances;
}

/// Each row as a square image.
inline std::vector<InputMatrix> as_images(const Matrix& pixels) {
  const auto side = static_cast<std::size_t>(std::sqrt(pixels.cols));
  std::vector<InputMatrix> images;
  for (std::size_t i = 0; i < pixels.rows; ++i) {
    images.emplace_back(MatrixView<const float>{pixels.view().row(i), side, side});
  }
  return images;
}

}  // namespace pollenfast::test
