#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace pollenfast {

void* allocate_aligned(std::size_t bytes);
void free_aligned(void* memory);
/// Asks for huge pages under a large range that has not been touched yet.
void prefer_huge_pages(void* memory, std::size_t bytes);

/// Uninitialised memory on a cache-line boundary; on huge pages, where it is large.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<T*>(allocate_aligned(size * sizeof(T)))), size_(size) {}
  Buffer(std::size_t size, T value) : Buffer(size) {
    std::uninitialized_fill_n(data(), size, value);
  }

  T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t i) const { return data()[i]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }

 private:
  struct Free {
    void operator()(T* memory) const { free_aligned(memory); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

}  // namespace pollenfast
