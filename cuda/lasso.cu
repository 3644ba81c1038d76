// The weighted lasso, with a block of one warp for each row. The kernels differ in the room that
// they have for a row's active set, and in their precision.
#include "lasso_solver.cuh"

// The first of the capacities in _cuda/lasso.py.
constexpr int kSmallCapacity = 28;

/// The rows that one launch solves.
template <class T>
struct LassoRows {
  const i64* chosen;  ///< Rows of the block; null for all.
  const float* samples;
  const T* correlations;  ///< In float32 for each row of the block, in double for each chosen one.
  float* codes;
  float* violation;
  int first, end;  ///< Among the chosen.
};

template <bool kOnePass, class T>
__device__ __forceinline__ void solve_rows(const LassoProblem<T>& problem, const LassoRows<T>& rows,
                                           const Weights& weights, T* memory, int capacity) {
#pragma unroll 1
  for (int item = rows.first + blockIdx.x; item < rows.end; item += gridDim.x) {
    const i64 row = rows.chosen ? rows.chosen[item] : item;
    const i64 place = LassoRow<T>::kIsFloat ? row : item;
    const LassoRow<T> posed(problem, weights, row, rows.correlations + place * problem.width);
    const float violation =
        LassoSolver<T, kOnePass>(problem, posed, memory, capacity)
            .solve(rows.samples + row * problem.features, rows.codes + row * problem.atoms);
    if (lane_id() == 0) rows.violation[row] = violation;
    __syncwarp();
  }
}

/// The first attempt at a row, in shared memory.
extern "C" __global__ void __launch_bounds__(kWarp, 24)
    lasso_small(LassoProblem<float> problem, LassoRows<float> rows, Weights weights) {
  solve_rows<true>(problem, rows, weights, dynamic_shared<float>(), kSmallCapacity);
}

extern "C" __global__ void __launch_bounds__(kWarp, 12)
    lasso_shared(LassoProblem<float> problem, LassoRows<float> rows, Weights weights,
                 int capacity) {
  solve_rows<false>(problem, rows, weights, dynamic_shared<float>(), capacity);
}

/// Each block has `stride` values of the workspace.
extern "C" __global__ void __launch_bounds__(kWarp, 12)
    lasso_global(LassoProblem<float> problem, LassoRows<float> rows, Weights weights, int capacity,
                 float* workspace, i64 stride) {
  solve_rows<false>(problem, rows, weights, workspace + blockIdx.x * stride, capacity);
}

extern "C" __global__ void __launch_bounds__(kWarp)
    lasso_double(LassoProblem<double> problem, LassoRows<double> rows, Weights weights,
                 int capacity, double* workspace, i64 stride) {
  solve_rows<false>(problem, rows, weights, workspace + blockIdx.x * stride, capacity);
}
