#include "output_pool.h"

#include <algorithm>
#include <new>
#include <vector>

#include "lock.h"
#include "pages.h"

namespace pir::output_pool {
namespace {

constexpr size_t kSmallBytes = 64 << 10; // below this, malloc recycles well enough
constexpr size_t kMaxIdleBuffers = 64;
constexpr size_t kMaxIdleBytes = 512 << 20;
// Lending a large buffer for a small output keeps memory flat across sizes. This bounds what it
// wastes when callers keep their outputs.
constexpr size_t kMaxSlackBytes = 256 << 20;

// Precedes the data of each buffer.
struct alignas(kAlignment) Header {
  Pages pages; // none for a small buffer
  size_t slack;
};

class Pool {
public:
  static Pool &get() {
    static Pool *pool = new Pool; // never destroyed: outputs may be dropped during exit
    return *pool;
  }

  Header *take(size_t bytes) {
    Pages outgrown;
    {
      auto lock = lock_process();
      auto fit = first_of_at_least(bytes);
      if (fit != idle_.end() && slack_bytes_ + fit->size() - bytes <= kMaxSlackBytes) {
        size_t slack = fit->size() - bytes;
        slack_bytes_ += slack;
        return lend(remove(fit), slack);
      }
      // The new buffer replaces a smaller one, or growing sizes would leave a trail of them.
      if (fit != idle_.begin())
        outgrown = remove(fit - 1);
    }
    Pages fresh(bytes);
    fresh.commit(bytes);
    return lend(std::move(fresh), 0);
  }

  void give_back(Header *header) {
    Pages pages = std::move(header->pages);
    auto lock = lock_process();
    slack_bytes_ -= header->slack;
    if (idle_.size() < kMaxIdleBuffers && idle_bytes_ + pages.size() <= kMaxIdleBytes) {
      idle_bytes_ += pages.size();
      auto place = first_of_at_least(pages.size());
      idle_.insert(place, std::move(pages));
    }
  }

  void trim() {
    auto lock = lock_process();
    idle_.clear();
    idle_bytes_ = 0;
  }

private:
  using Position = std::vector<Pages>::iterator;

  Pool() { idle_.reserve(kMaxIdleBuffers); }

  static Header *lend(Pages pages, size_t slack) {
    char *start = pages.data();
    return new (start) Header{std::move(pages), slack};
  }

  Position first_of_at_least(size_t bytes) {
    return std::partition_point(idle_.begin(), idle_.end(),
                                [&](const Pages &pages) { return pages.size() < bytes; });
  }

  Pages remove(Position position) {
    Pages pages = std::move(*position);
    idle_.erase(position);
    idle_bytes_ -= pages.size();
    return pages;
  }

  std::vector<Pages> idle_; // by size
  size_t idle_bytes_ = 0, slack_bytes_ = 0;
};

// Made at load time, so that no `fork` can find it half made.
Pool &pool = Pool::get();

constexpr std::align_val_t kHeaderAlignment{alignof(Header)};

} // namespace

char *take(size_t bytes) {
  bytes += sizeof(Header);
  Header *header = bytes < kSmallBytes ? new (operator new(bytes, kHeaderAlignment)) Header{}
                                       : pool.take(bytes);
  return reinterpret_cast<char *>(header + 1);
}

void give_back(void *data) {
  Header *header = static_cast<Header *>(data) - 1;
  if (header->pages.data())
    pool.give_back(header);
  else
    operator delete(header, kHeaderAlignment);
}

void trim() { pool.trim(); }

} // namespace pir::output_pool
