// The packed product, for the coders that are written in Python.
#include "product.hpp"

#include "arrays.hpp"
#include "checks.hpp"

namespace pollenfast::bindings {
namespace {

/// a · bᵀ, on this thread.
Array<float> inner_products(const py::array& a, const py::array& b) {
  const InputMatrix left = input_matrix(a, "a"), right = input_matrix(b, "b");
  const std::size_t n = left.rows(), m = right.rows();
  if (left.cols() != right.cols() || left.cols() == 0) {
    refuse("rows of shapes ", left.shape(), " and ", right.shape(), " have no inner products");
  }
  Array<float> products({n, m});
  const MatrixView<float> out = output_matrix(products);
  without_gil([&] {
    std::vector<float> converted;
    const PackedMatrix packed(right.block(0, m, converted));
    multiply(left.block(0, n, converted), packed.view(), out);
  });
  return products;
}

}  // namespace

void bind_product(py::module_& module) {
  module.def("inner_products", &inner_products, py::arg("a"), py::arg("b"));
}

}  // namespace pollenfast::bindings
