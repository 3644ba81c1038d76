// Conversions between NumPy arrays and the core's views, shared by all bindings.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pollenfast/execution.hpp"
#include "pollenfast/matrix.hpp"

namespace pollenfast::bindings {

namespace py = pybind11;

/// A C-ordered array of T; as an argument, anything else is converted to it.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// Python's `n_threads`.
using Threads = std::optional<long>;

/// Views a real 2-D array of any layout. The array must outlive the view.
InputMatrix input_matrix(const py::array& array, const char* name);

/// Runs on `n_threads`, and answers Ctrl-C. Make it, then release the GIL.
Execution execution(Threads n_threads);

template <class T>
MatrixView<T> output_matrix(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1))};
}

template <class T>
std::span<const T> span(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// Hands a vector's memory to a 1-D array, without a copy.
template <class T>
py::array_t<T> to_numpy(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  const auto* kept = owned.release();
  return py::array_t<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), owner);
}

/// Returns compute(), run while other Python threads go on.
template <class Compute>
auto without_gil(Compute compute) {
  const py::gil_scoped_release release;
  return compute();
}

void bind_coding(py::module_& module);
void bind_convnext(py::module_& module);
void bind_graphs(py::module_& module);
void bind_lasso(py::module_& module);
void bind_learning(py::module_& module);
void bind_matching(py::module_& module);
void bind_product(py::module_& module);
void bind_selection(py::module_& module);
void bind_sift(py::module_& module);
void bind_structured(py::module_& module);

}  // namespace pollenfast::bindings
