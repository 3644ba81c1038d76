// Runs one CUDA block on the CPU, with a fibre for each of its threads.
//
// A thread runs alone until it reaches a barrier, and a warp goes as far as it can before the next
// one starts. Forwards and backwards, that is the worst order for code that lacks a barrier.
#pragma once

#include <cstddef>
#include <cstdint>

struct dim3 {
  unsigned x, y, z;
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace shim {

extern void* dynamic_memory;

/// Waits for the block's other threads; returns how many of them passed `true`.
int block_barrier(bool vote);

/// Waits for the warp's other lanes; returns all 32 lanes' values. They last until the next call.
const std::uint64_t* warp_exchange(unsigned mask, std::uint64_t value);

struct Launch {
  dim3 grid, block;
  std::size_t shared_bytes;
  bool backwards;
};

/// Runs body(arguments) on every thread of the grid. Returns null, or what went wrong.
const char* run(const Launch&, void (*body)(void**), void** arguments);

}  // namespace shim
