#include "buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace pollenfast {
namespace {
constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
}  // namespace

void* allocate_aligned(std::size_t bytes) {
  const bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, bytes ? bytes : 1) != 0) {
    throw std::bad_alloc();
  }
  prefer_huge_pages(memory, bytes);
  return memory;
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  // Advice only: failure costs just speed.
  if (std::align(kHugePage, kHugePage, memory, bytes)) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

void free_aligned(void* memory) { std::free(memory); }

}  // namespace pollenfast
