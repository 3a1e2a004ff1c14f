#include "pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <new>

namespace pir {

Pages::Pages(size_t size) : size_(round_up(size, getpagesize())) {
  void *start = mmap(nullptr, size_ + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw std::bad_alloc();
  size_t skipped = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  data_ = static_cast<char *>(start) + skipped;
  if (skipped)
    munmap(start, skipped);
  munmap(data_ + size_, kHugePage - skipped);
  madvise(data_, size_, MADV_HUGEPAGE);
}

Pages Pages::of_file(int descriptor, size_t size) {
  void *start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED)
    throw std::bad_alloc();
  Pages pages;
  pages.data_ = static_cast<char *>(start);
  pages.size_ = pages.committed_ = size;
  return pages;
}

Pages &Pages::operator=(Pages &&other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(committed_, other.committed_);
  return *this;
}

Pages::~Pages() {
  if (data_)
    munmap(data_, size_);
}

void Pages::commit(size_t bytes) {
  if (bytes <= committed_)
    return;
  bytes = std::min(round_up(bytes, kHugePage), size_);
  if (mprotect(data_ + committed_, bytes - committed_, PROT_READ | PROT_WRITE))
    throw std::bad_alloc();
  committed_ = bytes;
}

size_t Pages::truncate(size_t bytes) {
  size_t cut = size_ - std::min(round_up(bytes, getpagesize()), size_);
  size_ -= cut;
  committed_ = std::min(committed_, size_);
  if (cut)
    munmap(data_ + size_, cut);
  return cut;
}

void Pages::discard(size_t begin, size_t end) {
  begin = round_up(begin, getpagesize());
  end -= end % getpagesize();
  if (begin < end)
    madvise(data_ + begin, end - begin, MADV_DONTNEED);
}

} // namespace pir
