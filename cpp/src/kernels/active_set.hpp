// The lasso's active atoms, and the inverse of their Gram matrix in product form.
//
// The inverse is Σ_p weight_p · v_p v_pᵀ. An atom that enters takes a new slot and adds one factor
// v_p (a row of the inverse Cholesky factor); one that leaves adds a factor of negative weight,
// which cancels its slot. Old factors never change, so there is no triangular solve with its chain
// of latencies: every pivot is one linear combination of rows.
//
// A factor's row starts with v_pᵀ·Gram[active, candidates], and goes on with v_p. The one
// combination therefore also tells how a pivot moves the gradient of every candidate.
#pragma once

#include "kernels/combine.hpp"
#include "kernels/lasso.hpp"

namespace pollenfast::POLLENFAST_TARGET {

template <class T>
class ActiveSet {
 public:
  static constexpr std::size_t kNone = ~std::size_t{0};

  /// How far a step may go, and the slot whose coefficient reaches zero there, if any.
  struct Limit {
    T step;
    std::size_t slot;
  };

  explicit ActiveSet(const LassoWorkspace<T>& workspace) : w_(workspace) {
    for (std::size_t j = 0; j < kCandidates; ++j) w_.base[j] = 0;
    open_panel();
  }

  std::size_t slots() const { return slots_; }
  std::size_t factors() const { return factors_; }
  std::size_t size() const { return 2 * slots_ - factors_; }
  bool is_full() const { return factors_ + 2 >= w_.capacity; }

  /// Forgets every slot and factor.
  void clear() {
    slots_ = factors_ = 0;
    open_panel();
  }

  /// Fills the head of every factor from `cross`, which holds Gram[slot, candidates].
  void project() {
    // Several factors share each load of `cross`; their sums take half of the registers.
    constexpr std::size_t lanes = kLanesOf<T>, together = 4;
    constexpr std::size_t vecs = kCandidates / lanes < kRegisters / 8 ? kCandidates / lanes : 2;
    for (std::size_t p = 0; p < factors_; p += together) {
      const std::size_t reach = p + together < slots_ ? p + together : slots_;
      T* rows[together];
      for (std::size_t r = 0; r < together; ++r)
        rows[r] = w_.factors.row(p + r < factors_ ? p + r : p);
      for (std::size_t j = 0; j < kCandidates; j += vecs * lanes) {
        VecOf<T> sums[together][vecs] = {};
        for (std::size_t i = 0; i < reach; ++i) {
#pragma GCC unroll 4
          for (std::size_t r = 0; r < together; ++r) {
            const auto entry = broadcast_as(rows[r][kCandidates + i]);
#pragma GCC unroll 4
            for (std::size_t v = 0; v < vecs; ++v) {
              sums[r][v] = fma(entry, load(w_.cross + i * kCandidates + j + v * lanes), sums[r][v]);
            }
          }
        }
#pragma GCC unroll 4
        for (std::size_t r = 0; r < together; ++r) {
#pragma GCC unroll 4
          for (std::size_t v = 0; v < vecs; ++v) store(rows[r] + j + v * lanes, sums[r][v]);
        }
      }
    }
  }

  /// With Gram[candidate, candidates] in `base`, drafts the factor that the candidate would add.
  /// Its head is the Schur complement's row, and its tail the change in the active coefficients
  /// for each unit of the candidate's.
  const T* draft(std::size_t candidate) { return combine(candidate, 0); }

  /// Brings the last draft up to date with one `remove`.
  const T* redraft(std::size_t candidate) {
    const T* last = w_.factors.row(factors_ - 1);
    const Term<T> change{w_.factor_weight[factors_ - 1] * last[candidate], last};
    T* draft = w_.factors.row(factors_);
    subtract_rows(draft, draft, width(), 1, [=](std::size_t) { return change; });
    return draft;
  }

  /// Limits a move of `step` times a draft, so that no guarded coefficient changes sign.
  Limit limit(const T* draft, T step) const {
    const T* change = draft + kCandidates;
    Limit limit{step, kNone};
    const Vec length = broadcast(static_cast<float>(step));
    for (std::size_t i = 0; i < slots_; i += kLanes) {
      const Vec after = fma(length, load_floats(change + i), load_floats(w_.value + i));
      for_each_bit(greater(Vec{}, after * load(w_.guard + i)), [&](std::size_t lane) {
        const std::size_t slot = i + lane;
        const T reach = w_.value[slot] * w_.guard[slot] > 0 ? -w_.value[slot] / change[slot] : 0;
        if (reach * reach < limit.step * limit.step) limit = {reach, slot};
      });
    }
    return limit;
  }

  void move(const T* draft, T step) {
    const auto length = broadcast_as(step);
    for (std::size_t i = 0; i < slots_; i += kLanesOf<T>) {
      const auto change = load(draft + kCandidates + i) * load(w_.live + i);
      store(w_.value + i, fma(length, change, load(w_.value + i)));
    }
  }

  /// Keeps the last draft, whose own Schur complement is `pivot`, and returns the new slot.
  std::size_t admit(T pivot) {
    const std::size_t slot = slots_++;
    w_.factors(factors_, kCandidates + slot) = 1;
    w_.factor_weight[factors_++] = 1 / pivot;
    w_.live[slot] = 1;
    if (slots_ % kPanel == 0) open_panel();
    return slot;
  }

  /// Returns false if rounding has spoilt the inverse. The last draft is kept for `redraft`.
  bool remove(std::size_t slot) {
    std::memcpy(w_.factors.row(factors_ + 1), w_.factors.row(factors_), width() * sizeof(T));
    std::memset(w_.base, 0, kCandidates * sizeof(T));
    const T pivot = combine(kCandidates + slot, slot)[kCandidates + slot];
    w_.factor_weight[factors_++] = 1 / pivot;
    w_.value[slot] = w_.live[slot] = w_.guard[slot] = 0;
    return pivot < 0;
  }

 private:
  std::size_t width() const { return kCandidates + padded(slots_ + 1); }

  /// The next factor's row: base − Σ_p weight_p · row_p[column] · row_p, over p from `first`.
  T* combine(std::size_t column, std::size_t first) {
    const MatrixView<T> factors = w_.factors;
    const T* weights = w_.factor_weight;
    T* next = factors.row(factors_);
    subtract_rows(
        w_.base, next, width(), factors_,
        [=](std::size_t p) { return Term<T>{weights[p] * factors(p, column), factors.row(p)}; },
        // Slot i is zero in the factors before the i-th.
        [=](std::size_t j) { return j > first + kCandidates ? j - kCandidates : first; });
    return next;
  }

  /// Zeroes the next kPanel slots, so that loops can run over whole vectors.
  void open_panel() {
    const auto zero = [this](auto* array) {
      std::memset(array + slots_, 0, kPanel * sizeof(*array));
    };
    zero(w_.value);
    zero(w_.live);
    zero(w_.guard);
    zero(w_.base + kCandidates);
    for (std::size_t p = 0; p < factors_; ++p) zero(w_.factors.row(p) + kCandidates);
  }

  const LassoWorkspace<T> w_;
  std::size_t slots_ = 0;
  std::size_t factors_ = 0;
};

}  // namespace pollenfast::POLLENFAST_TARGET
