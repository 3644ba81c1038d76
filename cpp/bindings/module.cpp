#include "arrays.hpp"
#include "checks.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace pollenfast;
  module.doc() = "The C++ kernels. Call them through pollenfast's public functions.";
  module.def("available_threads", &available_threads);
  module.def("supported_isas", &supported_isas);
  module.def("active_isa", &active_isa);
  module.def("set_isa", &set_isa, pybind11::arg("name"));
  module.def(
      "require_finite",
      [](const char* name, const bindings::Array<float>& block, std::size_t first_row,
         bool non_negative) {
        const MatrixView<const float> view{block.data(), static_cast<std::size_t>(block.shape(0)),
                                           static_cast<std::size_t>(block.shape(1))};
        non_negative ? require_non_negative(name, view, first_row)
                     : require_finite(name, view, first_row);
      },
      pybind11::arg("name"), pybind11::arg("block"), pybind11::arg("first_row"),
      pybind11::arg("non_negative"));
  bindings::bind_coding(module);
  bindings::bind_convnext(module);
  bindings::bind_graphs(module);
  bindings::bind_lasso(module);
  bindings::bind_learning(module);
  bindings::bind_matching(module);
  bindings::bind_product(module);
  bindings::bind_selection(module);
  bindings::bind_sift(module);
  bindings::bind_structured(module);
}
