// The histogram intersection kernel. Bad input throws std::invalid_argument.
#pragma once

#include "pollenfast/execution.hpp"
#include "pollenfast/matrix.hpp"

namespace pollenfast {

/// Writes out(i, j) = sum over k of min(A(i, k), B(j, k)). Entries are finite and not negative.
/// Zeros of A cost next to nothing. `out` must not overlap A or B.
void intersection_kernel(const InputMatrix& A, const InputMatrix& B, MatrixView<float> out,
                         const Execution& = {});

/// The same bits as with B = A, in half the time.
void intersection_kernel(const InputMatrix& A, MatrixView<float> out, const Execution& = {});

}  // namespace pollenfast
