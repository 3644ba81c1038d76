#include "pollenfast/matching.hpp"

#include "arrays.hpp"

namespace pollenfast::bindings {
namespace {

Array<float> intersect(const py::array& a, const std::optional<py::array>& b, Threads n_threads) {
  const InputMatrix left = input_matrix(a, "A"), right = b ? input_matrix(*b, "B") : left;
  const Execution run = execution(n_threads);
  Array<float> kernel({left.rows(), right.rows()});
  const MatrixView<float> out = output_matrix(kernel);
  without_gil([&] {
    b ? intersection_kernel(left, right, out, run) : intersection_kernel(left, out, run);
  });
  return kernel;
}

}  // namespace

void bind_matching(py::module_& module) {
  module.def("intersection_kernel", &intersect, py::arg("A"), py::arg("B"), py::arg("n_threads"));
}

}  // namespace pollenfast::bindings
