#include "arrays.hpp"

namespace pollenfast::bindings {

void bind_graphs(py::module_&) {}

}  // namespace pollenfast::bindings
