#include "pollenfast/graphs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "arrays.hpp"

namespace pollenfast::bindings {
namespace {

/// Reads a 2-D array in double precision, if its type is one of those given.
template <class T, class... Others>
std::optional<PrecisePoints> precise_points(const py::array& X, Shape shape) {
  if (X.dtype().normalized_num() == py::dtype::num_of<T>()) {
    const bool swapped = !X.dtype().attr("isnative").template cast<bool>();
    const auto* data = static_cast<const std::byte*>(X.data());
    const py::ssize_t row_step = X.strides(0), col_step = X.strides(1), depth = X.shape(1);
    const auto read = [=](std::size_t i, double* out) {
      const std::byte* row = data + static_cast<py::ssize_t>(i) * row_step;
      for (py::ssize_t d = 0; d < depth; ++d) {
        std::array<std::byte, sizeof(T)> bytes;
        std::memcpy(bytes.data(), row + d * col_step, sizeof(T));
        if (swapped) std::ranges::reverse(bytes);
        out[d] = static_cast<double>(std::bit_cast<T>(bytes));
      }
    };
    return PrecisePoints{shape, read};
  }
  if constexpr (sizeof...(Others) > 0) return precise_points<Others...>(X, shape);
  return {};
}

std::vector<InputMatrix> image_views(const py::array& images, const char* name) {
  if (images.ndim() != 3) {
    throw py::value_error(py::str("{} must have shape (n, height, width), but has shape {}")
                              .format(name, images.attr("shape")));
  }
  std::vector<InputMatrix> views;
  for (const py::handle image : images)
    views.push_back(input_matrix(image.cast<py::array>(), name));
  return views;
}

auto knn(const py::array& X, std::int64_t k, Threads n_threads) {
  const InputMatrix matrix = input_matrix(X, "X");
  const auto precise =
      precise_points<double, long double, std::int64_t, std::uint64_t, std::int32_t, std::uint32_t>(
          X, matrix.shape());
  const Execution run = execution(n_threads);
  Neighbours result = without_gil(
      [&] { return precise ? knn_graph(*precise, k, run) : knn_graph(matrix, k, run); });
  return std::tuple(to_numpy(std::move(result.indices)), to_numpy(std::move(result.distances)));
}

auto rotation(const py::array& images, const std::optional<py::array>& reference,
              std::int64_t n_angles, bool flip, Threads n_threads) {
  const auto rows = image_views(images, "images");
  const auto views = reference ? image_views(*reference, "reference") : std::vector<InputMatrix>();
  const auto columns = reference ? std::optional<Images>(views) : std::nullopt;
  const std::vector<std::size_t> shape{rows.size(), columns.value_or(rows).size()};
  Array<float> distance(shape), angle(shape);
  Array<bool> flipped(shape);
  const RotationGraph out{output_matrix(distance), output_matrix(angle), output_matrix(flipped)};
  const Execution run = execution(n_threads);
  without_gil([&] { rotation_graph(rows, columns, {n_angles, flip}, out, run); });
  return std::tuple(distance, angle, flipped);
}

auto medoids(const py::array& distance, std::int64_t k,
             const std::optional<std::vector<std::int64_t>>& init, Threads n_threads) {
  const InputMatrix matrix = input_matrix(distance, "distance");
  const Execution run = execution(n_threads);
  Medoids result = without_gil([&] { return k_medoids(matrix, k, init, run); });
  return std::tuple(to_numpy(std::move(result.indices)), to_numpy(std::move(result.labels)),
                    result.loss);
}

}  // namespace

void bind_graphs(py::module_& module) {
  using namespace py::literals;
  module.def("knn_graph", knn, "X"_a, "k"_a, "n_threads"_a);
  module.def("rotation_graph", rotation, "images"_a, "reference"_a, "n_angles"_a, "flip"_a,
             "n_threads"_a);
  module.def("k_medoids", medoids, "distance"_a, "k"_a, "init"_a, "n_threads"_a);
}

}  // namespace pollenfast::bindings
