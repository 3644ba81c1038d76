// Greedy selection of representative rows. Every function returns plain greedy's picks, with ties
// going to the lowest index, and throws std::invalid_argument on bad input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "pollenfast/execution.hpp"
#include "pollenfast/matrix.hpp"

namespace pollenfast {

/// The picks in greedy order, and what each added to the objective.
struct Selection {
  std::vector<std::int64_t> indices;
  std::vector<double> gains;
};

/// Compressed sparse rows in the caller's memory: row i holds the entries from offsets[i] up to
/// offsets[i + 1]. Its columns may come in any order.
template <class Value, class Integer>
struct SparseView {
  Shape shape;
  std::span<const Integer> offsets;
  std::span<const Integer> columns;
  std::span<const Value> values;
};

/// Greedily picks k rows to maximise the sum, over columns, of the largest picked entry. Entries
/// below zero cover nothing.
Selection facility_location(const InputMatrix& similarity, std::size_t k, const Execution& = {});

/// The same bits as for the dense form, in which repeated entries add up. Value is float or
/// double; Integer is std::int32_t or std::int64_t.
template <class Value, class Integer>
Selection facility_location(const SparseView<Value, Integer>& similarity, std::size_t k,
                            const Execution& = {});

/// The weights of the five terms of the exemplar objective. Zero turns a term off.
struct ExemplarWeights {
  double representative = 1;
  double spatial = 1;
  double discriminative = 1;
  double balanced = 1;
  double compact = 1;
  /// Divides each weight by about the most that k picks can add to its term.
  bool normalise = true;
};

struct ExemplarOptions {
  ExemplarWeights weights = {};
  /// In the units of the positions. If unset it is 1, or the positions' extent if that is larger.
  std::optional<double> grain_width = {};
};

/// What is known of each patch beside its features.
struct PatchContext {
  InputMatrix positions;                 ///< n × 2.
  std::span<const std::int64_t> labels;  ///< Any numbers; equal ones name one class.
};

/// Greedily picks k patches that are representative, spread in space, discriminative, balanced
/// over classes and compact, on the graph of each patch's `n_neighbours` nearest.
Selection select_exemplars(const InputMatrix& features, const PatchContext& patches, std::size_t k,
                           const ExemplarOptions& = {}, std::size_t n_neighbours = 11,
                           const Execution& = {});

/// Row i holds the distances from patch i to its neighbours. The diagonal is ignored.
using DistanceGraph = SparseView<float, std::int64_t>;

/// The greedy stage of select_exemplars, on a graph from any source.
Selection select_exemplars_on_graph(const DistanceGraph& graph, const PatchContext& patches,
                                    std::size_t k, const ExemplarOptions& = {},
                                    const Execution& = {});

}  // namespace pollenfast
