// Refusals of bad input. Each names the argument, the value and its place.
#pragma once

#include <limits>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "pollenfast/matrix.hpp"

namespace pollenfast {

inline std::ostream& operator<<(std::ostream& out, Shape shape) {
  return out << '(' << shape.rows << ", " << shape.cols << ')';
}

template <class... Parts>
std::string sentence(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Throws std::invalid_argument with the parts written one after another.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw std::invalid_argument(sentence(parts...));
}

/// `block` holds the rows of the argument `name` from `first_row` on.
void require_finite(std::string_view name, MatrixView<const float> block,
                    std::size_t first_row = 0);

inline bool is_non_negative(double value) {
  return value >= 0 && value <= std::numeric_limits<float>::max();
}

/// Refuses NaN and infinity too.
void require_non_negative(std::string_view name, MatrixView<const float> block,
                          std::size_t first_row = 0);
void require_non_negative(std::string_view name, double value);

}  // namespace pollenfast
