// CUDA's keywords and built-in functions, so that a host compiler can build a .cu file.
#pragma once

#include <math.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "fibres.hpp"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ static  // Blocks run one after another.

using std::max;
using std::min;

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
struct alignas(8) int2 {
  int x, y;
};
struct alignas(16) int4 {
  int x, y, z, w;
};
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(shim::dynamic_memory);
}
template <class T>
T __ldg(const T* p) {
  return *p;
}
template <class T>
T __ldcg(const T* p) {
  return *p;
}
template <class T>
T __ldcs(const T* p) {
  return *p;
}

inline float __int_as_float(int v) { return std::bit_cast<float>(v); }
inline float __uint_as_float(unsigned v) { return std::bit_cast<float>(v); }
inline int __float_as_int(float v) { return std::bit_cast<int>(v); }
inline unsigned __float_as_uint(float v) { return std::bit_cast<unsigned>(v); }
inline long long __double_as_longlong(double v) { return std::bit_cast<long long>(v); }
inline double __longlong_as_double(long long v) { return std::bit_cast<double>(v); }
inline int __popc(unsigned v) { return std::popcount(v); }
inline int __clz(unsigned v) { return std::countl_zero(v); }
inline int __ffs(unsigned v) { return __builtin_ffs(static_cast<int>(v)); }
inline float rsqrtf(float v) { return 1 / sqrtf(v); }
template <class T>
T rsqrt(T v) {
  return 1 / sqrt(v);
}
inline float __fdividef(float a, float b) { return a / b; }

// One fibre runs at a time, so plain updates are atomic.
template <class T>
T atomicAdd(T* p, T v) {
  return std::exchange(*p, *p + v);
}
template <class T>
T atomicMax(T* p, T v) {
  return std::exchange(*p, max(*p, v));
}
template <class T>
T atomicMin(T* p, T v) {
  return std::exchange(*p, min(*p, v));
}
template <class T>
T atomicOr(T* p, T v) {
  return std::exchange(*p, *p | v);
}
template <class T>
T atomicExch(T* p, T v) {
  return std::exchange(*p, v);
}
template <class T>
T atomicCAS(T* p, T expected, T v) {
  return std::exchange(*p, *p == expected ? v : *p);
}
inline void __threadfence() {}

inline void __syncthreads() { shim::block_barrier(false); }
inline int __syncthreads_count(int vote) { return shim::block_barrier(vote); }
inline int __syncthreads_or(int vote) { return shim::block_barrier(vote) > 0; }
inline void __syncwarp(unsigned mask = ~0u) { shim::warp_exchange(mask, 0); }

namespace shim {

inline int lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

template <class T>
T shuffle(unsigned mask, T value, int from) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  std::memcpy(&value, warp_exchange(mask, bits) + from, sizeof(T));
  return value;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const std::uint64_t* all = warp_exchange(mask, static_cast<std::uint64_t>(value));
  T result = static_cast<T>(all[0]);
  for (int i = 1; i < 32; ++i) result = combine(result, static_cast<T>(all[i]));
  return result;
}

/// A parameter's type as NumPy would name it, after a star if it is a pointer.
template <class T>
std::string type_code() {
  if constexpr (std::is_pointer_v<T>) {
    return "*" + type_code<std::remove_cv_t<std::remove_pointer_t<T>>>();
  } else {
    const char kind = std::is_same_v<T, bool>       ? 'b'
                      : std::is_floating_point_v<T> ? 'f'
                      : std::is_signed_v<T>         ? 'i'
                      : std::is_unsigned_v<T>       ? 'u'
                                                    : 'V';
    return kind + std::to_string(sizeof(T));
  }
}

template <class... Parameters>
const char* signature(void (*)(Parameters...)) {
  static const std::string codes = ((type_code<Parameters>() + " ") + ...);
  return codes.c_str();
}

template <class... Parameters>
void call(void (*kernel)(Parameters...), void** arguments) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    kernel(*static_cast<Parameters*>(arguments[I])...);
  }(std::index_sequence_for<Parameters...>{});
}

}  // namespace shim

template <class T>
T __shfl_sync(unsigned mask, T value, int from, int width = 32) {
  return shim::shuffle(mask, value, (shim::lane() & -width) | (from & (width - 1)));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return shim::shuffle(mask, value, shim::lane() ^ bits);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, int by) {
  return shim::shuffle(mask, value, shim::lane() - (shim::lane() >= by ? by : 0));
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, int by) {
  return shim::shuffle(mask, value, shim::lane() + (shim::lane() + by < 32 ? by : 0));
}
template <class T>
T __reduce_add_sync(unsigned mask, T value) {
  return shim::reduce(mask, value, [](T a, T b) { return a + b; });
}
template <class T>
T __reduce_max_sync(unsigned mask, T value) {
  return shim::reduce(mask, value, [](T a, T b) { return max(a, b); });
}
template <class T>
T __reduce_min_sync(unsigned mask, T value) {
  return shim::reduce(mask, value, [](T a, T b) { return min(a, b); });
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return __reduce_add_sync(mask, vote ? 1u << shim::lane() : 0u);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

/// Makes a kernel callable from Python.
#define SHIM_EXPORT(name)                                                                   \
  extern "C" const char* signature_##name() { return shim::signature(name); }               \
  extern "C" const char* launch_##name(const shim::Launch* launch, void** args) {           \
    return shim::run(*launch, [](void** arguments) { shim::call(name, arguments); }, args); \
  }
