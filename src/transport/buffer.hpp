#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace gaussgap::transport {

constexpr std::size_t huge_page = std::size_t{1} << 21;

/// Asks for huge pages behind large arrays, since a walk through a tree is otherwise bound by
/// address translation. Elements made without a value are left uninitialised.
template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}
  bool operator==(const HugePageAllocator&) const = default;

  T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    if (bytes < huge_page) return static_cast<T*>(::operator new(bytes));
    void* memory = mmap(nullptr, whole_pages(bytes), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(memory, whole_pages(bytes), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    if (bytes < huge_page) {
      ::operator delete(memory);
    } else {
      munmap(memory, whole_pages(bytes));
    }
  }

  void construct(T* place) { ::new (static_cast<void*>(place)) T; }

 private:
  static std::size_t whole_pages(std::size_t bytes) {
    return (bytes + huge_page - 1) / huge_page * huge_page;
  }
};

template <class T>
using Buffer = std::vector<T, HugePageAllocator<T>>;

/// Resizes a buffer whose contents are about to be overwritten.
template <class T>
void make_room(Buffer<T>& buffer, std::size_t size) {
  buffer.clear();
  buffer.resize(size);
}

/// Gives back the memory of those of these spent buffers that are large. Small ones are reused.
template <class... T>
void release_if_large(Buffer<T>&... buffers) {
  ((buffers.capacity() * sizeof(T) >= huge_page ? Buffer<T>().swap(buffers) : void()), ...);
}

}  // namespace gaussgap::transport
