#include "check.hpp"
#include "pollenfast/matrix.hpp"
#include "samples.hpp"

namespace pollenfast::test {
namespace {

Floats entries(const InputMatrix& matrix) {
  Floats all, scratch;
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    const float* row = matrix.row(i, scratch);
    all.insert(all.end(), row, row + matrix.cols());
  }
  return all;
}

TEST(float_rows_are_used_where_they_lie) {
  const float values[] = {1, 2, -1, 3, 4, -1, 5, 6};
  const MatrixView<const float> view{values, 3, 2, 3};
  Floats scratch;
  const auto block = InputMatrix(view).block(1, 3, scratch);
  CHECK(block.data == values + 3 && block.rows == 2 && block(1, 1) == 6 && scratch.empty());
  CHECK(entries(view.slice(1, 3)) == Floats{3, 4, 5, 6});
}

TEST(other_types_are_converted) {
  const std::uint8_t bytes[] = {0, 255, 7, 8};
  const double doubles[] = {0.5, -2};
  CHECK(entries(MatrixView<const std::uint8_t>{bytes, 2, 2}) == Floats{0, 255, 7, 8});
  CHECK(entries(MatrixView<const double>{doubles, 1, 2}) == Floats{0.5, -2});
}

TEST(steps_may_transpose_and_reverse) {
  const float values[] = {1, 2, 3, 4, 5, 6};
  const auto transposed = InputMatrix::strided<float>(values, {3, 2}, 4, 12);
  CHECK(transposed.shape() == Shape{3, 2});
  CHECK(entries(transposed) == Floats{1, 4, 2, 5, 3, 6});
  CHECK(entries(InputMatrix::strided<float>(values + 3, {2, 3}, -12, 4)) ==
        Floats{4, 5, 6, 1, 2, 3});
}

TEST(elements_need_no_alignment) {
  const float values[] = {1, 2};
  alignas(float) std::byte bytes[1 + sizeof(values)];
  std::memcpy(bytes + 1, values, sizeof(values));
  CHECK(entries(InputMatrix::strided<float>(bytes + 1, {1, 2}, 8, 4)) == Floats{1, 2});
}

}  // namespace
}  // namespace pollenfast::test
