#include "fibres.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace shim {

void* dynamic_memory;

namespace {

constexpr unsigned kMostThreads = 1024, kLanes = 32;
// The odd cache lines keep the fibres' stacks out of one another's cache sets.
constexpr std::size_t kStackBytes = (128 << 10) + 17 * 64;

enum class State { ready, at_warp, at_block, done };

struct Fibre {
  void* place[5];
  State state;
  dim3 index;
  bool started;
};

struct Warp {
  // Two sets, since a lane may reach the next exchange before another has read this one.
  std::uint64_t values[2][kLanes];
  int round;
};

Fibre fibres[kMostThreads], scheduler;
Warp warps[kMostThreads / kLanes];
unsigned current;
int votes, last_votes;
const char* failure;
void (*kernel)(void**);
void** kernel_arguments;

// Unlike swapcontext, this pair makes no system call. AddressSanitizer would add one to each jump,
// and warn that it does not know the stack.
[[gnu::noipa, gnu::no_sanitize_address]] void jump(Fibre& to) { __builtin_longjmp(to.place, 1); }
[[gnu::noipa]] void transfer(Fibre& from, Fibre& to) {
  if (!__builtin_setjmp(from.place)) jump(to);
}

void wait(State state) {
  fibres[current].state = state;
  transfer(fibres[current], scheduler);
}

/// A fibre serves the same thread number in every block of every launch.
void serve() {
  while (true) {
    kernel(kernel_arguments);
    wait(State::done);
  }
}

[[gnu::noipa]] void start() {
  static ucontext_t context;
  getcontext(&context);
  void* stack =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  context.uc_stack = {stack, 0, kStackBytes - current % 17 * 64};
  makecontext(&context, serve, 0);
  if (!__builtin_setjmp(scheduler.place)) setcontext(&context);
}

void resume(unsigned thread) {
  Fibre& fibre = fibres[current = thread];
  threadIdx = fibre.index;
  if (fibre.started) return transfer(scheduler, fibre);
  fibre.started = true;
  start();
}

/// Runs a warp until each lane has ended or waits for the block.
void run_warp(unsigned warp, unsigned lanes, bool backwards) {
  Fibre* first = fibres + warp * kLanes;
  const auto count = [&](State state) {
    return std::count_if(first, first + lanes, [=](const Fibre& f) { return f.state == state; });
  };
  while (!failure) {
    for (unsigned i = 0; i < lanes; ++i) {
      const unsigned lane = backwards ? lanes - 1 - i : i;
      if (first[lane].state == State::ready) resume(warp * kLanes + lane);
    }
    const auto waiting = count(State::at_warp);
    if (waiting == 0) return;
    if (waiting != lanes)
      failure = "only some lanes of a warp reached a shuffle, vote or __syncwarp";
    warps[warp].round ^= 1;
    for (unsigned lane = 0; lane < lanes; ++lane) first[lane].state = State::ready;
  }
}

void run_block(unsigned threads, bool backwards) {
  const unsigned n_warps = (threads + kLanes - 1) / kLanes;
  for (unsigned t = 0; t < threads; ++t) fibres[t].state = State::ready;
  for (bool waiting = true; waiting && !failure;) {
    votes = 0;
    for (unsigned i = 0; i < n_warps; ++i) {
      const unsigned warp = backwards ? n_warps - 1 - i : i;
      run_warp(warp, std::min(kLanes, threads - warp * kLanes), backwards);
    }
    last_votes = votes;
    waiting = false;
    for (unsigned t = 0; t < threads; ++t) {
      if (fibres[t].state == State::at_block) fibres[t].state = State::ready, waiting = true;
    }
  }
}

dim3 unravel(std::size_t i, dim3 extent) {
  return {unsigned(i % extent.x), unsigned(i / extent.x % extent.y),
          unsigned(i / extent.x / extent.y)};
}

}  // namespace

int block_barrier(bool vote) {
  votes += vote;
  wait(State::at_block);
  return last_votes;
}

const std::uint64_t* warp_exchange(unsigned mask, std::uint64_t value) {
  if (mask != 0xffffffffu) failure = "the shim supports only full-warp masks";
  Warp& warp = warps[current / kLanes];
  std::uint64_t* values = warp.values[warp.round];
  values[current % kLanes] = value;
  wait(State::at_warp);
  return values;
}

const char* run(const Launch& launch, void (*body)(void**), void** arguments) {
  kernel = body;
  kernel_arguments = arguments;
  gridDim = launch.grid;
  blockDim = launch.block;
  failure = nullptr;
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  for (unsigned t = 0; t < threads; ++t) fibres[t].index = unravel(t, blockDim);
  dynamic_memory = std::malloc(launch.shared_bytes);
  const std::size_t blocks = std::size_t{gridDim.x} * gridDim.y * gridDim.z;
  for (std::size_t b = 0; b < blocks && !failure; ++b) {
    blockIdx = unravel(launch.backwards ? blocks - 1 - b : b, gridDim);
    std::memset(dynamic_memory, 0xff, launch.shared_bytes);  // NaN, or -1.
    run_block(threads, launch.backwards);
  }
  std::free(dynamic_memory);
  // Fibres stranded inside the kernel start afresh next time.
  if (failure) {
    for (Fibre& fibre : fibres) fibre.started = false;
  }
  return failure;
}

}  // namespace shim
