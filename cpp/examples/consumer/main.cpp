#include <iostream>

#include "kernel_calls.hpp"

int main() {
  const bool coding = coding_works(), selection = selection_works(), graphs = graphs_work();
  std::cout << std::boolalpha << "coding: " << coding << "\nselection: " << selection
            << "\ngraphs: " << graphs << '\n';
  return coding && selection && graphs ? 0 : 1;
}
