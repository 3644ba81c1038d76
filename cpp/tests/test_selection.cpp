#include <algorithm>

#include "check.hpp"
#include "pollenfast/graphs.hpp"
#include "pollenfast/selection.hpp"
#include "samples.hpp"

namespace pollenfast::test {
namespace {

Selection plain_greedy(const Matrix& similarity, std::size_t k) {
  Selection picks;
  Doubles covered(similarity.cols);
  while (picks.indices.size() < k) {
    Doubles gains(similarity.rows);
    for (std::size_t i = 0; i < similarity.rows; ++i) {
      for (std::size_t j = 0; j < covered.size(); ++j) {
        gains[i] += std::max(0.0, similarity(i, j) - covered[j]);
      }
    }
    const auto best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    picks.indices.push_back(best);
    picks.gains.push_back(gains[best]);
    for (std::size_t j = 0; j < covered.size(); ++j) {
      covered[j] = std::max<double>(covered[j], similarity(best, j));
    }
  }
  return picks;
}

template <class Value, class Integer>
Selection pick_from_sparse(const Matrix& similarity, std::size_t k) {
  std::vector<Integer> offsets{0}, columns;
  std::vector<Value> values;
  for (std::size_t i = 0; i < similarity.rows; ++i) {
    for (std::size_t j = 0; j < similarity.cols; ++j) {
      if (similarity(i, j) <= 0) continue;
      columns.push_back(j);
      values.push_back(similarity(i, j));
    }
    offsets.push_back(columns.size());
  }
  return facility_location(
      SparseView<Value, Integer>{{similarity.rows, similarity.cols}, offsets, columns, values}, k);
}

TEST(facility_location_picks_the_largest_gain_and_the_lowest_index_on_a_tie) {
  const Selection picks = facility_location(Matrix{3, 3, {1, 0, 0, 0, 2, 2, 1, 2, 0}}, 3);
  CHECK(picks.indices == Indices{1, 0, 2} && picks.gains == Doubles{4, 1, 0});
}

TEST(dense_and_every_sparse_form_give_the_picks_of_plain_greedy) {
  const Matrix similarity = random_matrix(131, 173, 1, -5);
  const Selection expected = plain_greedy(similarity, 20);
  for (const Selection& picks :
       {facility_location(similarity, 20), pick_from_sparse<float, std::int32_t>(similarity, 20),
        pick_from_sparse<float, std::int64_t>(similarity, 20),
        pick_from_sparse<double, std::int32_t>(similarity, 20),
        pick_from_sparse<double, std::int64_t>(similarity, 20)}) {
    CHECK(picks.indices == expected.indices && near(picks.gains, expected.gains));
  }
}

TEST(the_balance_term_alone_takes_classes_in_turn) {
  const Matrix features = random_matrix(6, 3, 1), positions = random_matrix(6, 2, 2, 0);
  const Indices labels{7, 7, 7, -1, -1, -1};
  const ExemplarWeights balance{
      .representative = 0, .spatial = 0, .discriminative = 0, .compact = 0, .normalise = false};
  const Selection picks = select_exemplars(features, {positions, labels}, 4, {balance}, 2);
  CHECK(picks.indices == Indices{0, 3, 1, 4});
  CHECK(near(picks.gains, {std::log(2), std::log(2), std::log(1.5), std::log(1.5)}));
}

TEST(exemplars_are_those_picked_on_the_neighbour_graph) {
  const std::size_t n = 150;
  const Matrix features = random_matrix(n, 9, 1), positions = random_matrix(n, 2, 2, 0);
  const Indices labels = cycle(n, 4);
  const Neighbours near_by = knn_graph(features, 11);
  Indices offsets;
  for (std::size_t i = 0; i <= n; ++i) offsets.push_back(i * near_by.k);
  const Selection on_graph = select_exemplars_on_graph(
      {{n, n}, offsets, near_by.indices, near_by.distances}, {positions, labels}, 25);
  const Selection picks = select_exemplars(features, {positions, labels}, 25);
  CHECK(picks.indices.size() == 25 && picks.indices == on_graph.indices);
  CHECK(near(picks.gains, on_graph.gains));
}

TEST(bad_input_to_a_selection_is_refused_by_name) {
  const Matrix square{2, 2, {1, 0, 0, 1}};
  const Indices labels{0, 1}, offsets{0, 1, 2}, too_long{0, 1, 3}, columns{1, 0}, outside{0, 2};
  const Floats values{1, 1};
  CHECK_REFUSED("k must be", facility_location(square, 3));
  CHECK_REFUSED("similarity[0, 1] is NaN", facility_location(Matrix{1, 2, {1, NAN}}, 1));
  CHECK_REFUSED("offset 2 is 3",
                facility_location(DistanceGraph{{2, 2}, too_long, columns, values}, 1));
  CHECK_REFUSED("[1, 2]", facility_location(DistanceGraph{{2, 2}, offsets, outside, values}, 1));
  CHECK_REFUSED("labels", select_exemplars(square, {square, offsets}, 1));
  CHECK_REFUSED("grain_width", select_exemplars(square, {square, labels}, 1, {.grain_width = 0}));
  CHECK_REFUSED("square",
                select_exemplars_on_graph({{2, 3}, offsets, columns, values}, {square, labels}, 1));
}

}  // namespace
}  // namespace pollenfast::test
