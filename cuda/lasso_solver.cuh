// The weighted lasso for one row, by one warp, with an active-set method on the Gram matrix.
//
// A sweep computes the whole gradient, and each lane puts the worst of its atoms forward. These
// candidates enter one at a time, each moving the active coefficients so that they stay optimal;
// one that reaches zero on the way leaves. That also copes with dependent atoms, since an atom in
// the span of the active ones pushes one of them out. Only a sweep can end the search, so rounding
// in the pivots costs time, never accuracy.
#pragma once

#include "lasso_row.cuh"

// What stands for the violation of a row that was not solved; _cuda/lasso.py reads them.
constexpr float kImprecise = 1;
constexpr float kOutgrown = 2;

template <class T, bool kOnePass>
class LassoSolver {
  static constexpr bool kIsFloat = LassoRow<T>::kIsFloat;
  // Corrections of the active coefficients, in a row, before their residual is accepted as it is.
  static constexpr int kCorrections = 3;
  // Candidates may leave and enter again, and rounding could make them take turns for ever.
  static constexpr int kEntriesASweep = 2 * kWarp;
  // Early in the search for a large code, candidates go stale once their breach has fallen to this
  // share: most of those that entered after that would leave again.
  static constexpr float kEarlyBreach = 0.02f, kStaleShare = 0.15f;
  // Passes that settle a double-precision code on float32 values; the first only rounds.
  static constexpr int kRoundings = 4;

 public:
  /// `memory` holds the active set, and then `problem.width` values.
  __device__ LassoSolver(const LassoProblem<T>& problem, const LassoRow<T>& row, T* memory,
                         int capacity)
      : p_(problem),
        row_(row),
        active_(memory, capacity),
        bounds_(reinterpret_cast<float*>(active_.end())) {}

  /// Returns the violation, kImprecise or kOutgrown. `code` may be the row's correlations, which
  /// outlive kOutgrown. A row whose correlations are not finite gets a code that is not.
  __device__ __forceinline__ float solve(const float* sample, float* code) {
    if (!row_.can_be_scaled()) {
      const bool is_refused = kIsFloat && row_.scale != row_.scale;
      if (!is_refused && !row_.has_no_code(sample)) return kImprecise;
      clear(code);
      if (is_refused && lane_id() == 0) code[0] = row_.scale;
      return 0;
    }
    if (!row_.is_well_correlated(sample)) return kImprecise;
    row_.set_bounds(bounds_);
    __syncwarp();
    const int most_sweeps = kIsFloat ? 40 + p_.atoms / 4 : 400 + 4 * p_.atoms;
    for (int sweeps = 0, corrections = 0;; ++sweeps) {
      const bool has_violator = choose_candidates();
      if (sweeps == most_sweeps) {
        if (kIsFloat) return kImprecise;
        break;
      }
      if (corrections < kCorrections && has_drifted()) {
        ++corrections;
        correct();
        continue;
      }
      corrections = 0;
      if (!has_violator) break;
      if (const float failure = admit_candidates()) return failure;
    }
    return finish(code);
  }

 private:
  /// Each lane's own.
  struct Candidate {
    int atom;
    T gradient;
    float bound;  ///< Infinite while it is active, or if the lane has no candidate.
    float penalty, slack;
  };

  /// Also finds the gradients of the active atoms. Returns whether any other exceeds its bound.
  __device__ __forceinline__ bool choose_candidates() {
    // In place of its bound, an active atom has its slot, as the bits of a NaN.
    active_.for_slots([&](int i) { bounds_[active_.atom[i]] = __int_as_float(~i); });
    __syncwarp();  // Other lanes sweep these atoms.
    T worst = -infinity();
    own_ = {};
    row_.sweep(active_, [&](int k, const Quad<T>& gradients) {
      const Quad<float> bounds = quad(bounds_ + k);
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const int slot = ~__float_as_int(bounds.at[e]);
        if (slot >= 0) active_.gradient[slot] = gradients.at[e];
        const T excess = row_.pull(gradients.at[e]) - bounds.at[e];
        if (excess > worst) worst = excess, own_.atom = k + e, own_.gradient = gradients.at[e];
      }
    });
    own_.bound = worst > -infinity() ? bounds_[own_.atom] : infinity();
    own_.slack = row_.slack(own_.atom);
    // A penalty above zero is what keeps a coefficient's sign.
    own_.penalty = fmaxf(own_.bound - own_.slack, p_.positive ? own_.slack * 1e-6f : 0.0f);
    __syncwarp();
    return __any_sync(kFullWarp, worst > 0);
  }

  __device__ T residual(int slot) const { return active_.gradient[slot] - active_.target[slot]; }

  __device__ __forceinline__ bool has_drifted() const {
    bool drifted = false;
    active_.for_slots([&](int i) { drifted |= !(fabs(residual(i)) <= active_.slack[i]); });
    return __any_sync(kFullWarp, drifted);
  }

  /// One step of iterative refinement.
  __device__ __forceinline__ void correct() {
    active_.for_slots([&](int i) { active_.gradient[i] = residual(i); });
    active_.draft_from_gradient();
    const int leaving = active_.move(1).slot;
    if (leaving >= 0) remove(leaving);
  }

  /// Returns 0, or why the row cannot go on.
  __device__ __forceinline__ float admit_candidates() {
    active_.project([&](int k) { return __ldg(row_.gram(k, own_.atom)); });
    float enough = 0;
#pragma unroll 1
    for (int entries = 0; entries < kEntriesASweep; ++entries) {
      const float excess = row_.pull(own_.gradient) - own_.bound;
      const unsigned size = __float_as_uint(excess) | (kWarp - 1);
      const unsigned worst = __reduce_max_sync(kFullWarp, excess > 0 ? size - lane_id() : 0u);
      const float breach = __uint_as_float(worst);
      if (breach <= enough) break;
      if (!kOnePass && entries == 0 && breach > kEarlyBreach) enough = kStaleShare * breach;
      if (const float failure = enter(~worst % kWarp)) return failure;
    }
    return 0;
  }

  /// Grows the coefficient of a lane's candidate until its gradient has fallen to its penalty.
  __device__ __forceinline__ float enter(int lane) {
    const T gram = __ldg(row_.gram(__shfl_sync(kFullWarp, own_.atom, lane), own_.atom));
    const float target = copysignf(own_.penalty, own_.gradient);
    for (T value = 0;;) {
      const T schur = gram - active_.draft(lane);
      // Noise in a pivot near zero must not turn the step round.
      const T least = kIsFloat ? p_.smallest_pivot / 1024 : p_.ridge;
      const T pivot = fmax(__shfl_sync(kFullWarp, schur, lane) + (kIsFloat ? 0 : least), least);
      const Limit<T> limit =
          active_.move(__shfl_sync(kFullWarp, own_.gradient - target, lane) / pivot);
      value += limit.step;
      own_.gradient = fma(-limit.step, schur, own_.gradient);
      if (limit.slot >= 0) {
        remove(limit.slot);
        continue;
      }
      if (kIsFloat && __any_sync(kFullWarp, pivot < p_.smallest_pivot)) return kImprecise;
      if (active_.is_full()) return kOutgrown;
      const int slot = active_.admit(schur, pivot);
      if (lane_id() == lane) {
        active_.atom[slot] = own_.atom;
        active_.value[slot] = value;
        active_.target[slot] = target;
        active_.slack[slot] = own_.slack;
        own_.bound = infinity();
      }
      __syncwarp();
      return 0;
    }
  }

  __device__ __forceinline__ void remove(int slot) {
    const int k = active_.atom[slot];
    const float bound = fabsf(active_.target[slot]) + active_.slack[slot];
    if (lane_id() == 0) bounds_[k] = bound;
    if (own_.atom == k && own_.penalty < infinity()) own_.bound = bound;
    active_.remove(slot);
  }

  /// A slot's coefficient for the unscaled atom, over its coefficient here.
  __device__ T unit(int slot) const {
    return static_cast<T>(row_.scale) * p_.inverse_norms[active_.atom[slot]];
  }

  /// Moves each coefficient to a value that float32 can hold, by coordinate descent, so that the
  /// later ones make up for the rounding of the earlier.
  __device__ void round_to_floats() {
    for (int round = 0; round < kRoundings; ++round) {
      for (int i = 0; i < active_.size; ++i) {
        const T wanted = active_.value[i] + (round == 0 ? 0 : residual(i));
        const T value =
            wanted * active_.target[i] < 0 ? 0 : static_cast<float>(wanted * unit(i)) / unit(i);
        const T change = value - active_.value[i];
        const T* gram = row_.gram(active_.atom[i], 0);
        __syncwarp();
        active_.for_slots([&](int j) { active_.gradient[j] -= change * gram[active_.atom[j]]; });
        if (lane_id() == 0) active_.value[i] = value;
        __syncwarp();
      }
    }
  }

  /// This lane's largest breach by an atom whose coefficient is zero, on the unscaled atoms.
  __device__ __forceinline__ float idle_breach() const {
    // The last sweep left all of them within their slack, and the candidate nearest to its end.
    if (kIsFloat) return fmaxf((row_.pull(own_.gradient) - own_.penalty) * p_.norms[own_.atom], 0);
    float worst = 0;
    row_.sweep(active_, [&](int first, const Quad<T>& gradients) {
      for (int k = first; k < min(first + 4, p_.atoms); ++k) {
        const T excess = row_.pull(gradients.at[k - first]) - row_.penalty(k, 0);
        worst = fmaxf(excess * p_.norms[k], worst);
      }
    });
    return worst;
  }

  __device__ __forceinline__ void clear(float* code) const {
    __syncwarp();
    for (int k = lane_id(); k < p_.atoms; k += kWarp) code[k] = 0;
    __syncwarp();
  }

  /// Writes the code, and measures its violation of the problem as posed.
  __device__ __forceinline__ float finish(float* code) {
    if (!kIsFloat) round_to_floats();
    float breach = idle_breach(), squares = 0;
    clear(code);
    active_.for_slots([&](int i) {
      const int k = active_.atom[i];
      const T value = active_.value[i];
      // A coefficient that rounding took past zero is zero.
      if (value == 0 || value * active_.target[i] < 0) return;
      const float coefficient = code[k] = value * unit(i);
      squares += static_cast<float>(value * value) + (coefficient - coefficient);  // Or NaN.
      const float target = kIsFloat ? active_.target[i] : copysignf(row_.penalty(k, 0), value);
      breach = fmaxf(fabs(active_.gradient[i] - target) * p_.norms[k], breach);
    });
    const float reach =
        row_.largest_size(sqrtf(warp_sum(squares))) * p_.longest_atom / row_.largest_raw;
    if (!(reach < (kIsFloat ? p_.longest_code : infinity()))) return kImprecise;
    return fminf(row_.largest_size(fabsf(breach)) / row_.largest_raw, kImprecise);
  }

  const LassoProblem<T>& p_;
  const LassoRow<T>& row_;
  ActiveSet<T, kOnePass> active_;
  float* const bounds_;  ///< For each atom, the pull past which it must enter.
  Candidate own_;
};
