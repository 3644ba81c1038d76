#include "arrays.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace pollenfast;
  module.doc() = "The C++ kernels. Call them through pollenfast's public functions.";
  module.def("available_threads", &available_threads);
  module.def("supported_isas", &supported_isas);
  module.def("active_isa", &active_isa);
  module.def("set_isa", &set_isa, pybind11::arg("name"));
  bindings::bind_coding(module);
  bindings::bind_graphs(module);
  bindings::bind_selection(module);
}
