// Linear combinations of rows, summed in registers: the inner loop of the solvers.
#pragma once

#include "kernels/simd.hpp"

namespace pollenfast::POLLENFAST_TARGET {

// Two sets of this many sums hide the latency of a multiply-add and fit 16 registers.
inline constexpr std::size_t kCombineVecs = 6;

template <class T>
struct Term {
  T weight;
  const T* row;
};

template <class T, std::size_t Vecs, class Terms>
POLLENFAST_INLINE void subtract_strip(const T* from, T* to, std::size_t j, std::size_t p,
                                      std::size_t count, Terms terms) {
  constexpr std::size_t lanes = kLanesOf<T>;
  VecOf<T> even[Vecs] = {}, odd[Vecs] = {};
  const auto add = [&](VecOf<T>* sums, Term<T> term) __attribute__((always_inline)) {
    const auto weight = broadcast_as(term.weight);
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vecs; ++v) {
      sums[v] = fma(weight, load(term.row + j + v * lanes), sums[v]);
    }
  };
  for (; p + 2 <= count; p += 2) {
    add(even, terms(p));
    add(odd, terms(p + 1));
  }
  if (p < count) add(even, terms(p));
#pragma GCC unroll 8
  for (std::size_t v = 0; v < Vecs; ++v) {
    store(to + j + v * lanes, load(from + j + v * lanes) - (even[v] + odd[v]));
  }
}

/// to[j] = from[j] − Σ terms(p).weight · terms(p).row[j], over p < count, for j below `width`, a
/// multiple of the vector's. Rows before first_term(j) must be zero from column j on.
template <class T, class Terms, class FirstTerm>
POLLENFAST_INLINE void subtract_rows(const T* from, T* to, std::size_t width, std::size_t count,
                                     Terms terms, FirstTerm first_term) {
  constexpr std::size_t strip = kCombineVecs * kLanesOf<T>;
  std::size_t j = 0;
  for (; j + strip <= width; j += strip) {
    subtract_strip<T, kCombineVecs>(from, to, j, first_term(j), count, terms);
  }
  switch ((width - j) / kLanesOf<T>) {
    case 1:
      return subtract_strip<T, 1>(from, to, j, first_term(j), count, terms);
    case 2:
      return subtract_strip<T, 2>(from, to, j, first_term(j), count, terms);
    case 3:
      return subtract_strip<T, 3>(from, to, j, first_term(j), count, terms);
    case 4:
      return subtract_strip<T, 4>(from, to, j, first_term(j), count, terms);
    case 5:
      return subtract_strip<T, 5>(from, to, j, first_term(j), count, terms);
  }
}

template <class T, class Terms>
POLLENFAST_INLINE void subtract_rows(const T* from, T* to, std::size_t width, std::size_t count,
                                     Terms terms) {
  subtract_rows(from, to, width, count, terms, [](std::size_t) { return std::size_t{0}; });
}

}  // namespace pollenfast::POLLENFAST_TARGET
