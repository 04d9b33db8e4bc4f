#include "fokker_planck/generator/patch.hpp"

#include <sys/mman.h>

#include <new>

namespace gaussgap::fokker_planck {

void AlignedArray::assign_zeros(Index size, Index lines) {
  const Index needed = size + 64 * lanes;
  if (needed > capacity_) {
    // With small pages, the kernel waits on address translation and the cache is filled unevenly.
    constexpr std::size_t huge_page = 2 << 20;
    const std::size_t wanted = needed * sizeof(double);
    const std::size_t page = wanted > huge_page / 8 ? huge_page : 4096;
    const std::size_t bytes = (wanted + page - 1) / page * page;
    storage_.reset();
    // glibc does not reuse a freed block of aligned_alloc for another of its size.
    std::size_t room = bytes + page;
    storage_.reset(static_cast<double*>(std::malloc(room)));
    if (!storage_) throw std::bad_alloc();
    void* start = storage_.get();
    aligned_ = static_cast<double*>(std::align(page, bytes, start, room));
    capacity_ = static_cast<Index>(bytes / sizeof(double));
#ifdef MADV_HUGEPAGE
    if (page == huge_page) madvise(aligned_, bytes, MADV_HUGEPAGE);
#endif
  }
  first_ = aligned_ + lines * lanes;
  size_ = size;
  std::fill_n(first_, size, 0.0);
}

}  // namespace gaussgap::fokker_planck
