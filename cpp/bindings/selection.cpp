#include "pollenfast/selection.hpp"

#include <string>

#include "arrays.hpp"

namespace pollenfast::bindings {
namespace {

using Picks = std::pair<py::array_t<std::int64_t>, py::array_t<double>>;
using Size = std::pair<std::size_t, std::size_t>;

std::size_t count(std::int64_t value, const std::string& name) {
  if (value < 0)
    throw py::value_error(name + " must not be negative, but is " + std::to_string(value));
  return static_cast<std::size_t>(value);
}

/// Runs select(execution) without the GIL.
template <class Select>
Picks run(Threads n_threads, Select select) {
  const Execution how = execution(n_threads);
  Selection picks = without_gil([&] { return select(how); });
  return {to_numpy(std::move(picks.indices)), to_numpy(std::move(picks.gains))};
}

Picks dense(const py::array& similarity, std::int64_t k, Threads n_threads) {
  const InputMatrix matrix = input_matrix(similarity, "similarity");
  return run(n_threads, [&](auto& how) { return facility_location(matrix, count(k, "k"), how); });
}

template <class Value, class Integer>
Picks sparse_as(Size shape, const Array<Integer>& indptr, const Array<Integer>& indices,
                const Array<Value>& data, std::int64_t k, Threads n_threads) {
  const SparseView<Value, Integer> matrix{
      {shape.first, shape.second}, span(indptr), span(indices), span(data)};
  return run(n_threads, [&](auto& how) { return facility_location(matrix, count(k, "k"), how); });
}

Picks sparse(Size shape, const py::array& indptr, const py::array& indices, const py::array& data,
             std::int64_t k, Threads n_threads) {
  const bool narrow = indices.itemsize() <= 4 && indptr.itemsize() <= 4;
  const auto view_as = [&]<class Value>(Value) {
    return narrow ? sparse_as<Value, std::int32_t>(shape, indptr, indices, data, k, n_threads)
                  : sparse_as<Value, std::int64_t>(shape, indptr, indices, data, k, n_threads);
  };
  return data.itemsize() <= 4 ? view_as(float{}) : view_as(double{});
}

Picks exemplars(const py::array& features, const py::array& positions,
                const Array<std::int64_t>& labels, std::int64_t k, const ExemplarWeights& weights,
                std::optional<double> grain_width, std::int64_t n_neighbours, Threads n_threads) {
  const InputMatrix matrix = input_matrix(features, "features");
  const PatchContext patches{input_matrix(positions, "positions"), span(labels)};
  return run(n_threads, [&](auto& how) {
    return select_exemplars(matrix, patches, count(k, "k"), {weights, grain_width},
                            count(n_neighbours, "n_neighbours"), how);
  });
}

Picks exemplars_on_graph(Size shape, const Array<std::int64_t>& indptr,
                         const Array<std::int64_t>& indices, const Array<float>& data,
                         const py::array& positions, const Array<std::int64_t>& labels,
                         std::int64_t k, const ExemplarWeights& weights,
                         std::optional<double> grain_width, Threads n_threads) {
  const DistanceGraph graph{{shape.first, shape.second}, span(indptr), span(indices), span(data)};
  const PatchContext patches{input_matrix(positions, "positions"), span(labels)};
  return run(n_threads, [&](auto& how) {
    return select_exemplars_on_graph(graph, patches, count(k, "k"), {weights, grain_width}, how);
  });
}

}  // namespace

void bind_selection(py::module_& module) {
  using namespace py::literals;
  py::class_<ExemplarWeights>(module, "ExemplarWeights")
      .def(py::init<double, double, double, double, double, bool>(), "representative"_a,
           "spatial"_a, "discriminative"_a, "balanced"_a, "compact"_a, "normalise"_a);
  module.def("facility_location", &dense, "similarity"_a, "k"_a, "n_threads"_a);
  module.def("facility_location_sparse", &sparse, "shape"_a, "indptr"_a, "indices"_a, "data"_a,
             "k"_a, "n_threads"_a);
  module.def("select_exemplars", &exemplars, "features"_a, "positions"_a, "labels"_a, "k"_a,
             "weights"_a, "grain_width"_a, "n_neighbours"_a, "n_threads"_a);
  module.def("select_exemplars_on_graph", &exemplars_on_graph, "shape"_a, "indptr"_a, "indices"_a,
             "data"_a, "positions"_a, "labels"_a, "k"_a, "weights"_a, "grain_width"_a,
             "n_threads"_a);
}

}  // namespace pollenfast::bindings
