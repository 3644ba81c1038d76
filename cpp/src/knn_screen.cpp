#include "knn_screen.hpp"

#include <algorithm>
#include <cmath>

#include "checks.hpp"
#include "parallel.hpp"

namespace pollenfast {
namespace {

constexpr std::size_t kRowsAChunk = 1024;
// Covers the products that underflow in float32, among points of about unit size.
constexpr double kUnderflow = 1e-30;
// Below this, the square of the scale would overflow.
constexpr double kLeastSpread = 1e-150;

// A bound is ‖x‖² + ‖y‖² − 2 x·y. Its rounding error, as a share of ‖x‖² + ‖y‖², is at most half an
// epsilon for each term of the product and for each of a few more steps. This is twice that.
double rounding_share(std::size_t depth) {
  return (depth + 16.0) * std::numeric_limits<float>::epsilon();
}

// The extra cache line keeps rows of a power-of-two length from sharing cache sets.
std::size_t row_stride(std::size_t depth) { return depth + kPanel; }

}  // namespace

CentredPoints::CentredPoints(const PrecisePoints& source, const Execution& execution)
    : points(source), centre(depth()), norms(size()) {
  std::vector<double> point(depth()), first(depth()), spreads(depth());
  std::vector<float> rounded(depth());
  points.read(0, first.data());
  for (std::size_t i = 0; i < size(); ++i) {
    points.read(i, point.data());
    std::ranges::copy(point, rounded.begin());
    require_finite("X", {rounded.data(), 1, depth()}, i);
    for (std::size_t d = 0; d < depth(); ++d) {
      centre[d] += point[d] - first[d];
      spreads[d] = std::max(spreads[d], std::abs(point[d] - first[d]));
    }
    if (i % kRowsAChunk == 0) poll(execution);
  }
  double spread = kLeastSpread;
  for (std::size_t d = 0; d < depth(); ++d) {
    centre[d] = first[d] + centre[d] / size();
    spread = std::max(spread, spreads[d]);
  }
  scale = 1 / spread;

  parallel_for(size(), kRowsAChunk, execution, [&](std::size_t begin, std::size_t end) {
    std::vector<double> row(depth());
    for (std::size_t i = begin; i < end; ++i) {
      points.read(i, row.data());
      const double norm =
          scaled(knn_kernels().squared_distance(row.data(), centre.data(), depth()));
      norms[i] = static_cast<float>(norm * (1 - rounding_share(depth())) - kUnderflow);
    }
  });
}

void CentredPoints::read(std::size_t i, double* scratch, float* out) const {
  points.read(i, scratch);
  knn_kernels().recentre(scratch, centre.data(), scale, depth(), out);
}

Screen::Screen(const CentredPoints& points)
    : points_(points),
      point_(points.depth()),
      rows_(std::min(points.size(), kMostRows) * row_stride(points.depth())),
      columns_(Shape{std::min(points.size(), kMostColumns), points.depth()}) {}

MatrixView<float> Screen::rows(std::size_t count) const {
  return {rows_.data(), count, points_.depth(), row_stride(points_.depth())};
}

void Screen::set_columns(std::span<const std::uint32_t> points) {
  for (std::size_t first = 0; first < points.size(); first += kPanel) {
    const MatrixView<float> panel = rows(std::min(kPanel, points.size() - first));
    for (std::size_t c = 0; c < panel.rows; ++c) {
      points_.read(points[first + c], point_.data(), panel.row(c));
      column_norms_[first + c] = points_.norms[points[first + c]];
    }
    columns_.pack(panel, first);
  }
}

std::size_t Screen::list_pairs(std::size_t begin, std::size_t end, std::size_t n_columns) {
  const MatrixView<float> block = rows(end - begin);
  for (std::size_t i = begin; i < end; ++i) points_.read(i, point_.data(), block.row(i - begin));
  return knn_kernels().screen(
      block, {&points_.norms[begin], row_limits_.data()}, columns_.view().slice(0, n_columns),
      {column_norms_.data(), column_limits_.data()}, {places_.data(), bounds_.data()});
}

}  // namespace pollenfast
