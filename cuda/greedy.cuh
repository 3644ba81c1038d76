// One round of lazy greedy selection (Minoux, 1978), spread over a grid.
//
// Each block is a heap of its own: it works out the gains of its candidates by falling bound,
// until none can beat the best gain that any block has found. Which gains get worked out depends
// on timing, but the winner does not. A second launch finds it among the blocks' leaders.
#pragma once

#include "warp.cuh"

struct Candidate {
  double bound;
  i64 index;

  /// Greedy's order: the larger gain, then the lower index.
  __device__ bool beats(const Candidate& other) const {
    return bound > other.bound || (bound == other.bound && index < other.index);
  }
};

/// The bound of a candidate that is out of the running.
__device__ __forceinline__ double never() { return -static_cast<double>(infinity()); }
__device__ __forceinline__ Candidate nobody() { return {never(), -1}; }

__device__ __forceinline__ Candidate better(const Candidate& a, const Candidate& b) {
  return b.beats(a) ? b : a;
}

/// Every thread gets the same result. `reduce` does for a warp what this does for the block.
template <class T, class Reduce>
__device__ __forceinline__ T block_reduce(T value, T neutral, Reduce reduce) {
  __shared__ T of_warps[kWarp];
  value = reduce(value);
  __syncthreads();  // The last call's readers are done.
  if (blockDim.x == kWarp) return value;
  if (lane_id() == 0) of_warps[warp_id()] = value;
  __syncthreads();  // Every warp has written.
  return reduce(lane_id() < blockDim.x / kWarp ? of_warps[lane_id()] : neutral);
}

template <class T>
__device__ __forceinline__ T block_sum(T value) {
  return block_reduce(value, T{0}, [](T own) { return warp_sum(own); });
}

__device__ __forceinline__ Candidate block_best(Candidate candidate) {
  return block_reduce(candidate, nobody(), [](Candidate own) {
#pragma unroll
    for (int offset = kWarp / 2; offset > 0; offset /= 2) {
      own = better(own, {__shfl_xor_sync(kFullWarp, own.bound, offset),
                         __shfl_xor_sync(kFullWarp, own.index, offset)});
    }
    return own;
  });
}

/// Integers in the order of the gains, all above zero, for atomicMax.
__device__ __forceinline__ u64 rank(double gain) {
  const u64 bits = __double_as_longlong(gain), sign = 1ull << 63;
  return gain < 0 ? ~bits : bits | sign;
}

/// What the launches of a run of picks share.
struct Rounds {
  Candidate* leaders;  // One for each block that challenges.
  u64* records;        // By round, the rank of the best gain so far; zero at first.
  i64* picks;          // By round; -1 at first.
  double* gains;
  i64 n_candidates;
  int n_leaders;
};

/// Finds this block's leader. `bound(i)` is called by one thread. `gain(i, keeper)` is called by
/// all and returns the same to all; after it, `bound(i)` is at most that gain in the one thread
/// for which `keeper` is true.
template <class Bound, class Gain>
__device__ __forceinline__ void challenge(const Rounds& rounds, int round, Bound bound, Gain gain) {
  // Neighbouring rows are often alike, so they go to different blocks.
  const auto own_best = [&] {
    Candidate best = nobody();
    const i64 step = i64{gridDim.x} * blockDim.x;
    for (i64 i = i64{threadIdx.x} * gridDim.x + blockIdx.x; i < rounds.n_candidates; i += step) {
      best = better(best, {bound(i), i});
    }
    return best;
  };
  u64* record = rounds.records + round;
  Candidate leader = nobody(), own = own_best();
  while (true) {
    if (own.index >= 0 && rank(own.bound) < *static_cast<volatile u64*>(record)) own = nobody();
    const Candidate next = block_best(own);
    if (!next.beats(leader)) break;
    const bool keeper = next.index == own.index;
    leader = better(leader, {gain(next.index, keeper), next.index});
    if (keeper) {
      atomicMax(record, rank(leader.bound));
      own = own_best();
    }
  }
  if (threadIdx.x == 0) rounds.leaders[blockIdx.x] = leader;
}

/// The best of the leaders, for every thread of a block.
__device__ __forceinline__ Candidate winner(const Rounds& rounds) {
  Candidate best = nobody();
  for (int i = threadIdx.x; i < rounds.n_leaders; i += blockDim.x) {
    best = better(best, rounds.leaders[i]);
  }
  return block_best(best);
}
