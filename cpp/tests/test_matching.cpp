#include "check.hpp"
#include "pollenfast/matching.hpp"
#include "samples.hpp"

namespace pollenfast::test {
namespace {

TEST(intersections_are_sums_of_minima_and_respect_the_outputs_stride) {
  const Matrix A{2, 3, {1, 0, 4, 2, 3, 1}};
  Floats out(6, -1);
  intersection_kernel(A, {out.data(), 2, 2, 3});
  CHECK(out == Floats{5, 2, -1, 2, 6, -1});
  intersection_kernel(A, Matrix{1, 3, {0, 2, 2}}, {out.data(), 2, 1, 3});
  CHECK(out == Floats{2, 2, -1, 3, 6, -1});
}

TEST(an_intersection_refuses_negative_bins_and_an_output_of_the_wrong_shape) {
  Floats out(4);
  CHECK_REFUSED("A[0, 1]", intersection_kernel(Matrix{1, 2, {1, -1}}, {out.data(), 1, 1}));
  CHECK_REFUSED("out must", intersection_kernel(Matrix{1, 2, {1, 1}}, {out.data(), 2, 2}));
}

}  // namespace
}  // namespace pollenfast::test
