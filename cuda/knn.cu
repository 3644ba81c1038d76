// Exact nearest neighbours, a tile of pairs at a time. The float32 product of two centred points
// bounds their distance from below. Only a pair whose bound is under a point's k-th distance so far
// is measured, in double precision, so no point ever needs a second search.
#include "warp.cuh"

/// A run of points. Squares are in the points' own units; norms and limits are scaled.
struct Stripe {
  const void* points;
  /// Squared lengths, less the worst rounding error of a bound.
  const float* norms;
  /// Each point's k-th square. A pair with a higher bound cannot enter its list.
  float* limits;
  /// [point][k]: the nearest so far, in order.
  double* squares;
  i64* neighbours;
  /// [point][word]: a bit for each point of the other stripe that passed the screen.
  unsigned* passed;
  i64 first;
  int count;
};

__device__ __forceinline__ int words_for(int bits) { return (bits + kWarp - 1) / kWarp; }

/// The item of a kernel that gives a warp to each.
__device__ __forceinline__ int warp_item() { return blockIdx.x * (blockDim.x / kWarp) + warp_id(); }

/// Writes (point − centre) · scale, and its squared length: infinite if float32 cannot hold a
/// value.
template <class T>
__device__ void recentre(const T* points, int count, i64 depth, const double* centre, double scale,
                         float* centred, double* squares) {
  const int i = warp_item();
  if (i >= count) return;
  double sum = 0;
  for (i64 d = lane_id(); d < depth; d += kWarp) {
    const T value = points[i * depth + d];
    const double moved = (value - centre[d]) * scale;
    if (centred) centred[i * depth + d] = static_cast<float>(moved);
    sum += fabsf(static_cast<float>(value)) < infinity() ? moved * moved : infinity();
  }
  sum = warp_sum(sum);
  if (lane_id() == 0) squares[i] = sum;
}

/// A warp takes 32 × 32 products, and marks for both points of each pair whether it may enter.
extern "C" __global__ void __launch_bounds__(256)
    knn_screen(const float* __restrict__ products, Stripe rows, Stripe columns) {
  const int row_word = blockIdx.y, column_word = warp_item();
  if (column_word >= words_for(columns.count)) return;
  // Places past an edge repeat the last point; `refine` ignores their bits.
  const int i = min(row_word * kWarp + lane_id(), rows.count - 1);
  const int j = min(column_word * kWarp + lane_id(), columns.count - 1);
  float product[kWarp];
#pragma unroll
  for (int r = 0; r < kWarp; ++r) {
    const i64 row = min(row_word * kWarp + r, rows.count - 1);
    product[r] = __ldcs(products + row * columns.count + j);
  }
  const float row_norm = rows.norms[i], row_limit = rows.limits[i];
  const float column_norm = columns.norms[j], column_limit = columns.limits[j];
  unsigned row_bits = 0, column_bits = 0;
#pragma unroll
  for (int r = 0; r < kWarp; ++r) {
    const float bound = fmaf(-2, product[r], __shfl_sync(kFullWarp, row_norm, r) + column_norm);
    const unsigned votes = __ballot_sync(kFullWarp, bound < __shfl_sync(kFullWarp, row_limit, r));
    if (r == lane_id()) row_bits = votes;
    if (bound < column_limit) column_bits |= 1u << r;
  }
  if (i % kWarp == lane_id()) rows.passed[i * words_for(columns.count) + column_word] = row_bits;
  if (j % kWarp == lane_id()) columns.passed[j * words_for(rows.count) + row_word] = column_bits;
}

struct Neighbour {
  double square;
  i64 index;

  __device__ bool operator<(const Neighbour& other) const {
    return square < other.square || (square == other.square && index < other.index);
  }
};

/// One point's k nearest so far, in order. A whole warp works on it.
struct Nearest {
  double* squares;
  i64* indices;
  int k;

  __device__ Neighbour operator[](int place) const { return {squares[place], indices[place]}; }

  /// Moves the farther ones up by a place, from the end; the last drops out.
  __device__ void insert(Neighbour entry) const {
    for (int top = k - 1; top >= 0; top -= kWarp) {
      const int place = top - lane_id();
      const bool changes = place >= 0 && entry < (*this)[place];
      const bool shifts = place > 0 && entry < (*this)[place - 1];
      const Neighbour moved = shifts ? (*this)[place - 1] : entry;
      __syncwarp();  // Every lane has read its place.
      if (changes) {
        squares[place] = moved.square;
        indices[place] = moved.index;
      }
      if (!__all_sync(kFullWarp, shifts)) break;
    }
    __syncwarp();
  }
};

template <class T>
__device__ double squared_distance(const T* a, const T* b, i64 depth) {
  double sum = 0;
#pragma unroll 8
  for (i64 d = lane_id(); d < depth; d += kWarp) {
    const double gap = static_cast<double>(__ldg(a + d)) - __ldg(b + d);
    sum += gap * gap;
  }
  return warp_sum(sum);
}

/// A warp measures the pairs that passed the screen for one point of `own`, while their bounds stay
/// under its falling limit. The product of pair (i, j) is at i · own_step + j · other_step.
template <class T>
__device__ void refine(const float* products, i64 own_step, i64 other_step, Stripe own,
                       Stripe other, i64 depth, int k, double scale) {
  const int i = warp_item();
  if (i >= own.count) return;
  const T* point = static_cast<const T*>(own.points) + i * depth;
  const Nearest nearest{own.squares + i64{i} * k, own.neighbours + i64{i} * k, k};
  const float norm = own.norms[i];
  float limit = own.limits[i];
  Neighbour last = nearest[k - 1];

  const auto visit = [&](int word, unsigned bits) {
    const int j = word * kWarp + lane_id();
    const bool marked = (bits >> lane_id() & 1) && j < other.count;
    float bound = infinity();
    if (marked && other.first + j != own.first + i) {
      bound = fmaf(-2, products[i * own_step + j * other_step], norm + other.norms[j]);
    }
    // A point that has k copies of itself looks only at lower indices.
    while (const unsigned open =
               __ballot_sync(kFullWarp, bound < limit && Neighbour{0, other.first + j} < last)) {
      const int lane = __ffs(open) - 1, next = word * kWarp + lane;
      if (lane == lane_id()) bound = infinity();
      const T* candidate = static_cast<const T*>(other.points) + next * depth;
      const Neighbour entry{squared_distance(point, candidate, depth), other.first + next};
      if (!(entry < last)) continue;
      nearest.insert(entry);
      last = nearest[k - 1];
      limit = static_cast<float>(last.square * scale * scale);
    }
  };

  // In sorted data the neighbours lie beside the point. Were they not met first, each nearer point
  // on the way to them would have to be measured.
  const int words = words_for(other.count);
  const int start = own.first == other.first ? max(0, i - k) / kWarp : 0;
  for (int done = 0; done < words; done += kWarp) {
    const int word = (start + done + lane_id()) % words;
    const unsigned bits = done + lane_id() < words ? own.passed[i * words + word] : 0;
    for (unsigned left = __ballot_sync(kFullWarp, bits != 0); left; left &= left - 1) {
      const int lane = __ffs(left) - 1;
      visit(__shfl_sync(kFullWarp, word, lane), __shfl_sync(kFullWarp, bits, lane));
    }
  }
  if (lane_id() == 0) own.limits[i] = limit;
}

extern "C" __global__ void knn_recentre_float32(const float* points, int count, i64 depth,
                                                const double* centre, double scale, float* centred,
                                                double* squares) {
  recentre(points, count, depth, centre, scale, centred, squares);
}

extern "C" __global__ void knn_recentre_float64(const double* points, int count, i64 depth,
                                                const double* centre, double scale, float* centred,
                                                double* squares) {
  recentre(points, count, depth, centre, scale, centred, squares);
}

extern "C" __global__ void knn_refine_float32(const float* products, i64 own_step, i64 other_step,
                                              Stripe own, Stripe other, i64 depth, int k,
                                              double scale) {
  refine<float>(products, own_step, other_step, own, other, depth, k, scale);
}

extern "C" __global__ void knn_refine_float64(const float* products, i64 own_step, i64 other_step,
                                              Stripe own, Stripe other, i64 depth, int k,
                                              double scale) {
  refine<double>(products, own_step, other_step, own, other, depth, k, scale);
}
