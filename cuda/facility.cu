// Facility location, with a block to a row. A gain is summed in double precision and in a fixed
// order, so it can only fall as the cover rises: an old gain is a bound, to the last bit.
#include "greedy.cuh"

/// Dense rows if `offsets` is null; else compressed ones, in which no column comes twice.
struct Rows {
  const float* values;
  const i64* offsets;
  const int* columns;
  i64 n_columns;

  __device__ i64 begin(i64 row) const { return offsets ? offsets[row] : row * n_columns; }
};

// Loads that a thread has in flight: enough for one block to draw its share of the bandwidth.
constexpr int kLoads = 8;

/// Calls visit(value, covered) for this thread's entries of a row, and perhaps for some zeros.
template <class Visit>
__device__ __forceinline__ void for_each_entry(const Rows& rows, i64 row, const float* cover,
                                               Visit visit) {
  const i64 begin = rows.begin(row);
  const unsigned size = rows.begin(row + 1) - begin;
  const float* values = rows.values + begin;
  if (rows.offsets) {
    for (unsigned e = threadIdx.x; e < size; e += blockDim.x) {
      visit(values[e], cover[rows.columns[begin + e]]);
    }
    return;
  }
  for (unsigned first = threadIdx.x; first < size; first += kLoads * blockDim.x) {
    float value[kLoads], covered[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const unsigned column = first + i * blockDim.x;
      value[i] = column < size ? __ldcs(values + column) : 0;
      covered[i] = column < size ? __ldg(cover + column) : 0;
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) visit(value[i], covered[i]);
  }
}

/// If `kChecked`, a row that is not finite gets NaN.
template <bool kChecked>
__device__ __forceinline__ double row_gain(const Rows& rows, i64 row, const float* cover) {
  double gain = 0;
  float poison = 0;
  for_each_entry(rows, row, cover, [&](float value, float covered) {
    if (value > covered) gain += static_cast<double>(value) - covered;
    if (kChecked) poison += 0 * value;
  });
  return block_sum(gain + poison);
}

extern "C" __global__ void __launch_bounds__(1024)
    first_gains(Rows rows, const float* cover, double* bounds) {
  const double gain = row_gain<true>(rows, blockIdx.x, cover);
  if (threadIdx.x == 0) bounds[blockIdx.x] = gain;
}

__device__ __forceinline__ bool has_halted(const Rounds& rounds, int round) {
  return round > 0 && rounds.picks[round - 1] < 0;
}

extern "C" __global__ void __launch_bounds__(1024)
    challenge_rows(Rounds rounds, int round, Rows rows, const float* cover, double* bounds) {
  if (has_halted(rounds, round)) return;
  challenge(
      rounds, round, [&](i64 row) { return bounds[row]; },
      [&](i64 row, bool keeper) {
        const double gain = row_gain<false>(rows, row, cover);
        if (keeper) bounds[row] = gain;
        return gain;
      });
}

/// Picks the winner, unless `rival`, the best bound among rows that are not on the device, may
/// beat it. Then this round and all later ones pick nothing.
extern "C" __global__ void pick_row(Rounds rounds, int round, Rows rows, float* cover,
                                    double* bounds, Candidate rival) {
  if (has_halted(rounds, round)) return;
  const Candidate pick = winner(rounds);
  if (pick.index < 0 || !pick.beats(rival)) return;
  const i64 begin = rows.begin(pick.index), end = rows.begin(pick.index + 1);
  const i64 thread = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  for (i64 e = begin + thread; e < end; e += i64{gridDim.x} * blockDim.x) {
    const i64 column = rows.offsets ? rows.columns[e] : e - begin;
    cover[column] = fmaxf(cover[column], rows.values[e]);
  }
  if (thread == 0) {
    rounds.picks[round] = pick.index;
    rounds.gains[round] = pick.bound;
    bounds[pick.index] = never();
  }
}

/// Sets flags[0] if compressed rows are damaged, and flags[1] if some row's columns do not rise.
extern "C" __global__ void inspect_rows(const i64* offsets, const i64* columns, const float* values,
                                        i64 n_rows, i64 n_columns, i64 n_entries, int* flags) {
  const i64 row = (i64{blockIdx.x} * blockDim.x + threadIdx.x) / kWarp;
  if (row >= n_rows) return;
  const i64 begin = offsets[row], end = offsets[row + 1];
  if (begin < 0 || end < begin || end > n_entries) {
    flags[0] = 1;
    return;
  }
  for (i64 e = begin + lane_id(); e < end; e += kWarp) {
    if (columns[e] < 0 || columns[e] >= n_columns || !(fabsf(values[e]) < infinity())) flags[0] = 1;
    if (e > begin && columns[e] <= columns[e - 1]) flags[1] = 1;
  }
}
