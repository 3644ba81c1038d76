// Runs every test, or those of the one file that the command line names.
#include "check.hpp"

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "pollenfast/execution.hpp"

namespace pollenfast::test {
namespace {

struct Test {
  std::string_view file;
  std::string_view name;
  void (*body)();
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

bool passes(const Test& test, std::string_view isa) {
  try {
    set_isa(isa);
    test.body();
    return true;
  } catch (const std::exception& error) {
    std::cerr << test.file << ": " << test.name << " [" << isa << "]: " << error.what() << '\n';
    return false;
  }
}

}  // namespace

bool add(std::string_view file, std::string_view name, void (*body)()) {
  tests().push_back({file, name, body});
  return true;
}

void check(bool holds, std::string_view claim, int line) {
  if (!holds) throw std::logic_error("line " + std::to_string(line) + ": " + std::string(claim));
}

void check_refused(const std::function<void()>& call, std::string_view words, int line) {
  std::string message = "nothing was refused";
  bool refused = false;
  try {
    call();
  } catch (const std::invalid_argument& error) {
    message = error.what();
    refused = true;
  }
  check(refused && message.find(words) != std::string::npos, message, line);
}

}  // namespace pollenfast::test

int main(int argc, char** argv) {
  using namespace pollenfast;
  int run = 0, failed = 0;
  for (const auto& test : test::tests()) {
    if (argc > 1 && !test.file.ends_with(argv[1])) continue;
    for (const auto isa : supported_isas()) {
      ++run;
      failed += !test::passes(test, isa);
    }
  }
  std::cout << run - failed << " of " << run << " passed\n";
  return run == 0 || failed > 0;
}
