// What a test is written with. A failed check ends its test, and the others still run.
#pragma once

#include <cmath>
#include <functional>
#include <string_view>

namespace pollenfast::test {

bool add(std::string_view file, std::string_view name, void (*body)());
void check(bool holds, std::string_view claim, int line);

/// Checks that `call` throws std::invalid_argument with `words` in its message.
void check_refused(const std::function<void()>& call, std::string_view words, int line);

template <class Error>
bool throws(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

/// Whether two sequences have one length and agree to `tolerance` in every place.
template <class Values>
bool near(const Values& found, const Values& expected, double tolerance = 1e-5) {
  if (found.size() != expected.size()) return false;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!(std::abs(found[i] - expected[i]) <= tolerance)) return false;
  }
  return true;
}

}  // namespace pollenfast::test

/// Defines a test, which runs once on each instruction set that the CPU has.
#define TEST(name)                                                        \
  void name();                                                            \
  const bool name##_added = pollenfast::test::add(__FILE__, #name, name); \
  void name()

#define CHECK(...) pollenfast::test::check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

#define CHECK_REFUSED(words, ...) \
  pollenfast::test::check_refused([&] { __VA_ARGS__; }, words, __LINE__)
