#include "pollenfast/sift.hpp"

#include "arrays.hpp"

namespace pollenfast::bindings {
namespace {

auto describe(const std::vector<py::array>& images, std::int64_t step, std::int64_t patch,
              double contrast, bool pad, Threads n_threads) {
  const SiftOptions options{step, patch, contrast, pad};
  std::vector<InputMatrix> views;
  Array<std::int64_t> grids({images.size(), std::size_t{2}});
  std::size_t n_patches = 0;
  for (std::size_t i = 0; i < images.size(); ++i) {
    views.push_back(input_matrix(images[i], "images"));
    const Shape grid = sift_grid(views.back().shape(), options);
    grids.mutable_at(i, 0) = grid.rows;
    grids.mutable_at(i, 1) = grid.cols;
    n_patches += grid.rows * grid.cols;
  }
  Array<float> features({n_patches, kSiftLength}), positions({n_patches, std::size_t{2}});
  const SiftDescriptors out{output_matrix(features), output_matrix(positions)};
  const Execution run = execution(n_threads);
  without_gil([&] { dense_sift(views, options, out, run); });
  return std::tuple(features, positions, grids);
}

}  // namespace

void bind_sift(py::module_& module) {
  module.def("dense_sift", &describe, py::arg("images"), py::arg("step"), py::arg("patch"),
             py::arg("contrast"), py::arg("pad"), py::arg("n_threads"));
}

}  // namespace pollenfast::bindings
