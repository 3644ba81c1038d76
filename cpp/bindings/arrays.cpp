#include "arrays.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <climits>
#include <cstdint>
#include <string>

namespace pollenfast::bindings {
namespace {

// Often enough to feel instant, and too seldom to contend for the GIL.
constexpr std::chrono::milliseconds kSignalInterval{100};

/// A T stored in the other byte order.
template <class T>
struct Swapped {
  std::array<std::byte, sizeof(T)> bytes;
  explicit operator float() const {
    auto reversed = bytes;
    std::ranges::reverse(reversed);
    T value;
    std::memcpy(&value, reversed.data(), sizeof(T));
    return static_cast<float>(value);
  }
};

/// IEEE half precision, which not every supported compiler has.
struct Half {
  std::uint16_t bits;
  explicit operator float() const {
    // The exponents' biases differ by 112; scaling by that also normalises subnormals.
    const std::uint32_t rest = (bits & 0x7fffu) << 13;
    const bool special = (bits & 0x7c00) == 0x7c00;
    const float size =
        special ? std::bit_cast<float>(rest | 0x7f800000u) : std::bit_cast<float>(rest) * 0x1p112f;
    return bits & 0x8000 ? -size : size;
  }
};

template <class T>
InputMatrix view_as(const py::array& array) {
  const Shape shape{static_cast<std::size_t>(array.shape(0)),
                    static_cast<std::size_t>(array.shape(1))};
  const char foreign = std::endian::native == std::endian::little ? '>' : '<';
  const auto view = array.dtype().byteorder() == foreign ? InputMatrix::strided<Swapped<T>>
                                                         : InputMatrix::strided<T>;
  return view(array.data(), shape, array.strides(0), array.strides(1));
}

}  // namespace

InputMatrix input_matrix(const py::array& array, const char* name) {
  if (array.ndim() != 2) {
    throw py::value_error(
        py::str("{} must have 2 dimensions, but has shape {}").format(name, array.attr("shape")));
  }
  const auto size = array.itemsize();
  switch (array.dtype().kind()) {
    case 'f':
      if (size == 2) return view_as<Half>(array);
      if (size == 4) return view_as<float>(array);
      return size == 8 ? view_as<double>(array) : view_as<long double>(array);
    case 'i':
      if (size == 1) return view_as<std::int8_t>(array);
      if (size == 2) return view_as<std::int16_t>(array);
      return size == 4 ? view_as<std::int32_t>(array) : view_as<std::int64_t>(array);
    case 'b':
    case 'u':
      if (size == 1) return view_as<std::uint8_t>(array);
      if (size == 2) return view_as<std::uint16_t>(array);
      return size == 4 ? view_as<std::uint32_t>(array) : view_as<std::uint64_t>(array);
    default:
      throw py::value_error(
          py::str("{} must hold real numbers, but has dtype {}").format(name, array.dtype()));
  }
}

Execution execution(Threads n_threads) {
  if (n_threads && *n_threads < 1) {
    throw py::value_error("n_threads must be at least 1, or None for all CPUs, but is " +
                          std::to_string(*n_threads));
  }
  using Clock = std::chrono::steady_clock;
  const auto check_signals = [last = Clock::now()]() mutable {
    if (Clock::now() - last < kSignalInterval) return;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    last = Clock::now();
  };
  return {static_cast<unsigned>(std::min<long>(n_threads.value_or(0), INT_MAX)), check_signals};
}

}  // namespace pollenfast::bindings
