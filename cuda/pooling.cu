// Thresholds a block's fits and pools them by group, in a fixed order.
//
// The rows, sorted by group, are cut into chunks, and a thread walks one chunk for one atom. A run
// of one group belongs to the chunk where it starts. Later chunks leave their share as a carry,
// which a second kernel adds.
#include "fit.cuh"

constexpr int kChunk = kWarp;  // A lane fetches each row's number and group.
constexpr int kAhead = 8;      // Loads in flight a thread, to cover the memory's latency.

/// Passed by value; _cuda/pooling.py fills it.
struct Pool {
  const i64* groups;  ///< One a row of the block.
  const i64* order;   ///< The rows in order of group; null if they already are.
  double* totals;     ///< groups × atoms: sums, or maxima.
  u64* sizes;         ///< The rows seen of each group.
  double* carries;    ///< chunks × atoms.
  bool is_max;
};

__device__ __forceinline__ int row_at(const Pool& pool, int place) {
  return pool.order ? static_cast<int>(pool.order[place]) : place;
}

__device__ __forceinline__ i64 group_at(const Pool& pool, int place) {
  return pool.groups[row_at(pool, place)];
}

__device__ __forceinline__ double combine(bool is_max, double total, double value) {
  return is_max ? fmax(total, fabs(value)) : total + value;
}

/// No two threads of a launch share a place: an atomic merely saves waiting for the old value.
__device__ __forceinline__ void deposit(bool is_max, double* place, double total) {
  if (is_max) {  // Numbers that are not negative have the order of their bits.
    atomicMax(reinterpret_cast<i64*>(place), __double_as_longlong(total));
  } else {
    atomicAdd(place, total);
  }
}

template <bool kIsMax>
__device__ __forceinline__ void pool_chunk(const Fit& fit, const Weights& weights,
                                           const Pool& pool) {
  const int first = blockIdx.x * kChunk, count = min(kChunk, fit.n_rows - first);
  const int column = blockIdx.y * blockDim.x + threadIdx.x, atom = min(column, fit.n_atoms - 1);
  const int place = first + min(lane_id(), count - 1), own_row = row_at(pool, place);
  const i64 own_group = pool.groups[own_row],
            next_group = __shfl_down_sync(kFullWarp, own_group, 1);
  const unsigned ends = __ballot_sync(kFullWarp, lane_id() == count - 1 || own_group != next_group);
  bool is_carry = first > 0 && group_at(pool, first - 1) == group_at(pool, first);
  double total = 0;
  for (int step = 0, run_start = 0; step < count; step += kAhead) {
    int rows[kAhead];
    float codes[kAhead];
#pragma unroll
    for (int i = 0; i < kAhead; ++i) rows[i] = __shfl_sync(kFullWarp, own_row, step + i);
    codes_of(fit, weights, rows, atom, codes);
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      total = combine(kIsMax, total, codes[i]);
      if (!(ends >> (step + i) & 1)) continue;
      const i64 group = __shfl_sync(kFullWarp, own_group, step + i);
      if (column < fit.n_atoms && is_carry) {
        pool.carries[i64{blockIdx.x} * fit.n_atoms + atom] = total;
      } else if (column < fit.n_atoms) {
        deposit(kIsMax, pool.totals + group * fit.n_atoms + atom, total);
      }
      if (column == 0) atomicAdd(pool.sizes + group, static_cast<u64>(step + i + 1 - run_start));
      total = 0, run_start = step + i + 1, is_carry = false;
    }
  }
}

/// The grid is chunks × (atoms / threads).
extern "C" __global__ void pool_sums(Fit fit, Weights weights, Pool pool) {
  pool_chunk<false>(fit, weights, pool);
}

extern "C" __global__ void pool_maxima(Fit fit, Weights weights, Pool pool) {
  pool_chunk<true>(fit, weights, pool);
}

/// On the same grid. The first of a group's carries gathers them all.
extern "C" __global__ void add_carries(Pool pool, int n_atoms) {
  const int first = blockIdx.x * kChunk, atom = blockIdx.y * blockDim.x + threadIdx.x;
  if (first == 0 || atom >= n_atoms) return;
  const i64 group = group_at(pool, first);
  if (group_at(pool, first - 1) != group) return;
  if (first > kChunk && group_at(pool, first - kChunk - 1) == group) return;
  const int n_chunks = gridDim.x;
  int last = blockIdx.x;
  for (int leap = 1; leap > 0;) {  // Gallops to the group's last chunk.
    const bool inside = last + leap < n_chunks && group_at(pool, (last + leap) * kChunk) == group;
    last += inside ? leap : 0;
    leap = inside ? 2 * leap : leap / 2;
  }
  double total = 0;
#pragma unroll kAhead
  for (i64 chunk = blockIdx.x; chunk <= last; ++chunk) {
    total = combine(pool.is_max, total, pool.carries[chunk * n_atoms + atom]);
  }
  deposit(pool.is_max, pool.totals + group * n_atoms + atom, total);
}
