#include "arrays.hpp"

namespace pollenfast::bindings {

void bind_coding(py::module_&) {}

}  // namespace pollenfast::bindings
