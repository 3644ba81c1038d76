// The lasso's active atoms, and the inverse of their Gram matrix as VᵀV. One warp works on them.
//
// V is square, with a column for each active atom's slot. An atom that enters adds a row and a
// column; one that leaves is cleared from V by a reflection, which takes a row away. Neither needs
// a triangular solve, with its chain of latencies: each lane forms one dot product a column.
//
// Each lane also has a candidate atom, whose column V·Gram[active, candidate] is kept beside V. The
// same dot products therefore tell how a pivot moves the gradient of every candidate.
#pragma once

#include "warp.cuh"

/// Four values that move as one.
template <class T>
struct __align__(16) Quad {
  T at[4];
};

template <class T>
__device__ __forceinline__ Quad<T>& quad(T* first) {
  return *reinterpret_cast<Quad<T>*>(first);
}

template <class T>
__device__ __forceinline__ const Quad<T>& quad(const T* first) {
  return *reinterpret_cast<const Quad<T>*>(first);
}

template <class T>
__device__ __forceinline__ void add_scaled(Quad<T>& sum, T factor, const Quad<T> term) {
#pragma unroll
  for (int e = 0; e < 4; ++e) sum.at[e] = fma(factor, term.at[e], sum.at[e]);
}

/// How far a step may go, and the slot whose coefficient reaches zero there, or -1.
template <class T>
struct Limit {
  T step;
  int slot;
};

/// With `kOnePass`, the capacity is at most one slot a lane. It is always a multiple of 4, and an
/// odd one keeps the lanes' columns in different banks of shared memory.
template <class T, bool kOnePass>
class ActiveSet {
 public:
  // For each slot.
  T* value;
  T* gradient;
  T* change;      ///< What a unit step adds to the value.
  float* target;  ///< The penalty, with the sign that the value must keep unless it is 0.
  float* slack;   ///< How far the gradient may be from the target.
  int* atom;
  int size = 0;

  /// `memory` holds capacity × (capacity + 32 + 6) values.
  __device__ ActiveSet(T* memory, int capacity) : capacity_(capacity), columns_(memory) {
    value = column(kWarp + capacity);
    gradient = value + capacity;
    change = gradient + capacity;
    target = reinterpret_cast<float*>(change + capacity);
    slack = target + capacity;
    atom = reinterpret_cast<int*>(slack + capacity);
  }

  __device__ T* end() const { return value + 6 * capacity_; }
  __device__ bool is_full() const { return size == capacity_; }

  /// Calls visit(slot) for this lane's slots, which it may read and write without a barrier.
  template <class Visit>
  __device__ __forceinline__ void for_slots(Visit visit) const {
#pragma unroll 1
    for (int slot = lane_id(); slot < size; slot += kWarp) {
      visit(slot);
      if (kOnePass) break;
    }
  }

  /// Fills the column of this lane's candidate; cross(k) is its Gram entry with atom k.
  template <class Cross>
  __device__ __forceinline__ void project(Cross cross) {
    constexpr int kTogether = kOnePass ? 8 : 16;
    T* own = column(lane_id());
#pragma unroll 1
    for (int first = 0; first < size; first += kTogether) {
      T entries[kTogether];
      const T* terms[kTogether];
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        const int slot = min(first + i, size - 1);
        const T entry = cross(atom[slot]);
        entries[i] = first + i < size ? entry : 0;
        terms[i] = column(kWarp + slot);
      }
#pragma unroll 1
      for (int p = 0; p < size; p += 4) {
        Quad<T> sum{};
        if (first > 0) sum = quad(own + p);
#pragma unroll
        for (int i = 0; i < kTogether; ++i) add_scaled(sum, entries[i], quad(terms[i] + p));
        quad(own + p) = sum;
      }
    }
    __syncwarp();
  }

  /// Sets `change` for a unit of the coefficient of lane `entering`'s candidate. Returns the part
  /// of that atom's Gram entry with this lane's candidate which the active atoms account for.
  __device__ __forceinline__ T draft(int entering) {
    const T* from = column(entering);
    T explained = 0;
    for_column_pairs([&](int first, int second) {
      const Pair dots = dot(from, first, second);
      if (first < kWarp) {
        explained = dots.first;
      } else {
        change[first - kWarp] = -dots.first;
      }
      if (second < kWarp + size) change[second - kWarp] = -dots.second;
    });
    return explained;
  }

  /// Sets `change` to the inverse times `gradient`, which it overwrites.
  __device__ __forceinline__ void draft_from_gradient() {
    __syncwarp();
    for_slots([&](int p) {
      T sum = 0;
#pragma unroll 1
      for (int i = 0; i < size; ++i) sum = fma(column(kWarp + i)[p], gradient[i], sum);
      change[p] = sum;
    });
    __syncwarp();
    for_slots([&](int i) {
      T sum = 0;
#pragma unroll 1
      for (int p = 0; p < size; ++p) sum = fma(column(kWarp + i)[p], change[p], sum);
      gradient[i] = sum;
    });
    __syncwarp();
    for_slots([&](int i) { change[i] = gradient[i]; });
  }

  /// Moves by up to `step` times `change`, as far as no penalised value changes sign.
  __device__ __forceinline__ Limit<T> move(T step) {
    Limit<T> limit{step, -1};
    for_slots([&](int i) {
      if (!(fma(step, change[i], value[i]) * target[i] < 0)) return;
      const T reach = value[i] * target[i] > 0 ? -value[i] / change[i] : 0;
      if (fabs(reach) < fabs(limit.step)) limit = {reach, i};
    });
    if (__any_sync(kFullWarp, limit.slot >= 0)) {
      const T nearest = warp_min(fabs(limit.step));
      const bool is_first = limit.slot >= 0 && fabs(limit.step) == nearest;
      limit = {copysign(nearest, step), __reduce_max_sync(kFullWarp, is_first ? limit.slot : -1)};
    }
    for_slots([&](int i) { value[i] = fma(limit.step, change[i], value[i]); });
    return limit;
  }

  /// Gives the drafted atom a slot. `schur` is its Schur complement with this lane's candidate, and
  /// `pivot` that with itself. Every lane must be past its draft; the caller ends with a barrier.
  __device__ __forceinline__ int admit(T schur, T pivot) {
    const T scale = rsqrt(pivot);
    const auto append = [&](int j, T entry) {
      // A column is zero from its end to that of its last quad.
      if (size % 4 == 0) {
        quad(column(j) + size) = {{entry, 0, 0, 0}};
      } else {
        column(j)[size] = entry;
      }
    };
    append(lane_id(), schur * scale);
    for_slots([&](int i) { append(kWarp + i, change[i] * scale); });
    for (int p = lane_id(); p <= (size | 3); p += kWarp) {
      column(kWarp + size)[p] = p == size ? scale : 0;
      if (kOnePass) break;
    }
    return size++;
  }

  /// Reflects the rows so that the slot's column lies in the last alone, and drops that row. The
  /// last slot then fills the gap.
  __device__ __forceinline__ void remove(int slot) {
    const int last = size - 1, leaving = kWarp + slot;
    const T* normal = column(leaving);
    T squares = 0;
    for_slots([&](int p) { squares = fma(normal[p], normal[p], squares); });
    squares = warp_sum(squares);
    const T shift = copysign(sqrt(squares), normal[last]);
    const T scale = -1 / fma(shift, normal[last], squares);
    const auto reflect = [&](int j, T product) {
      if (j == leaving || j >= kWarp + size) return;
      T* own = column(j);
      const T factor = scale * fma(shift, own[last], product);
#pragma unroll 2
      for (int p = 0; p < last; p += 4) {
        Quad<T> sum = quad(own + p);
        add_scaled(sum, factor, quad(normal + p));
        quad(own + p) = sum;
      }
      own[last] = 0;
    };
    for_column_pairs([&](int first, int second) {
      const Pair dots = dot(normal, first, second);
      reflect(first, dots.first);
      reflect(second, dots.second);
    });
    __syncwarp();
    for_slots([&](int p) { column(leaving)[p] = column(kWarp + last)[p]; });
    if (lane_id() == 0) {
      value[slot] = value[last];
      target[slot] = target[last];
      slack[slot] = slack[last];
      atom[slot] = atom[last];
    }
    size = last;
    __syncwarp();
  }

 private:
  struct Pair {
    T first, second;
  };

  /// The candidates' columns come first, then the slots'.
  __device__ T* column(int j) const { return columns_ + j * capacity_; }

  /// This lane's columns, two at a time; the second may lie past the end.
  template <class Visit>
  __device__ __forceinline__ void for_column_pairs(Visit visit) const {
    visit(lane_id(), lane_id() + kWarp);
    if constexpr (!kOnePass) {
#pragma unroll 1
      for (int j = lane_id() + 2 * kWarp; j < kWarp + size; j += 2 * kWarp) visit(j, j + kWarp);
    }
  }

  __device__ __forceinline__ Pair dot(const T* with, int first, int second) const {
    const T *a = column(first), *b = column(min(second, kWarp + size - 1));
    Pair sums{};
#pragma unroll(kOnePass ? 1 : 4)
    for (int p = 0; p < size; p += 4) {
      const Quad<T> w = quad(with + p), x = quad(a + p), y = quad(b + p);
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        sums = {fma(w.at[e], x.at[e], sums.first), fma(w.at[e], y.at[e], sums.second)};
      }
    }
    return sums;
  }

  const int capacity_;
  T* const columns_;
};
