// A seed gives the series of Python's `random.Random(seed).getrandbits(64) - 2**63`.
#include "keys.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "error.h"
#include "lock.h"

namespace pir {
namespace {

// Matsumoto and Nishimura's seeding of the Mersenne Twister by an array, here the seed's words.
struct ArraySeed {
  using result_type = uint32_t;

  template <class Word> void generate(Word *state, Word *end) const {
    uint32_t count = end - state, words = seed >> 32 ? 2 : 1, at = 1;
    auto spread = [&](uint32_t factor) { return (state[at - 1] ^ state[at - 1] >> 30) * factor; };
    auto set_next = [&](uint32_t word) {
      state[at] = word;
      if (++at == count)
        state[0] = word, at = 1;
    };
    for (state[0] = 19650218; at < count; ++at)
      state[at] = spread(1812433253) + at;
    at = 1;
    for (uint32_t i = 0; i < count; ++i)
      set_next((state[at] ^ spread(1664525)) + (seed >> i % words * 32) + i % words);
    for (uint32_t i = 1; i < count; ++i)
      set_next((state[at] ^ spread(1566083941)) - at);
    state[0] = 1u << 31;
  }

  uint64_t seed;
};

} // namespace

Keys::Keys(std::optional<uint64_t> seed) {
  if (seed) {
    ArraySeed words{*seed};
    series_.emplace(words);
  }
}

int64_t Keys::draw() {
  uint64_t bits;
  if (series_) {
    auto lock = lock_process();
    bits = (*series_)();
    bits |= uint64_t{(*series_)()} << 32;
  } else {
    while (syscall(SYS_getrandom, &bits, sizeof bits, 0) < 0)
      if (errno != EINTR)
        refuse(PIR_ERROR_UNSUPPORTED, "the system gives no random numbers: load with a seed");
  }
  return bits ^ uint64_t{1} << 63;
}

} // namespace pir
