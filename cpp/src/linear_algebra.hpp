// The double-precision matrix algebra that coders need for their set-up.
#pragma once

#include "padded_matrix.hpp"
#include "pollenfast/execution.hpp"

namespace pollenfast {

using DoubleMatrix = PaddedMatrix<double>;

DoubleMatrix transposed(const DoubleMatrix& a);

/// out = x · b, for one row; `out` has padded(b.cols()) entries.
void row_product(const double* x, const DoubleMatrix& b, double* out);
DoubleMatrix product(const DoubleMatrix& a, const DoubleMatrix& b, const Execution&);

/// Both are for a symmetric matrix with no negative eigenvalue.
double largest_eigenvalue(const DoubleMatrix& a);
/// Eigenvalues below `cut` count as zero.
DoubleMatrix pseudo_inverse(const DoubleMatrix& a, double cut, const Execution&);

}  // namespace pollenfast
