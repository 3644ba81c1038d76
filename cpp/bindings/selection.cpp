#include "arrays.hpp"

namespace pollenfast::bindings {

void bind_selection(py::module_&) {}

}  // namespace pollenfast::bindings
