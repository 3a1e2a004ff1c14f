// Every byte of a model passes through here as it loads. The runtime may need no library but the C
// library, so this is not zlib's.
#include "checksum.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <wmmintrin.h>
#endif

#include <array>

namespace pir {
namespace {

// A remainder is a polynomial whose highest bit is the constant term.
constexpr uint32_t kOne = 1u << 31, kPolynomial = 0xedb88320;

constexpr uint32_t times_power_of_x(uint32_t remainder, int power) {
  while (power--)
    remainder = remainder >> 1 ^ (remainder & 1) * kPolynomial;
  return remainder;
}

// `kEffect[n][byte]` is what the byte adds to the remainder once n more bytes have followed it.
constexpr auto kEffect = [] {
  std::array<std::array<uint32_t, 256>, 16> effect{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto &table : effect)
      table[byte] = remainder = times_power_of_x(remainder, 8);
  }
  return effect;
}();

// Each byte of a block has a table of its own, so the lookups do not wait for each other.
uint32_t by_tables(std::string_view bytes, uint32_t remainder) {
  constexpr size_t kBlock = kEffect.size();
  for (; bytes.size() >= kBlock; bytes.remove_prefix(kBlock)) {
    uint32_t next = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < kBlock; ++i)
      next ^= kEffect[kBlock - 1 - i][uint8_t(bytes[i] ^ (i < 4 ? remainder >> 8 * i : 0))];
    remainder = next;
  }
  for (char byte : bytes)
    remainder = remainder >> 8 ^ kEffect[0][uint8_t(byte ^ remainder)];
  return remainder;
}

#if defined(__x86_64__)
constexpr size_t kLanes = 8, kFoldedBytes = kLanes * sizeof(__m128i);

const bool can_fold = [] {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_PCLMUL;
}();

// Carry-less multiplication moves a block onto the next without changing the remainder, until only
// one is left for the tables. It is several times faster than those.
__attribute__((target("pclmul"))) uint32_t by_folding(std::string_view bytes, uint32_t remainder) {
  constexpr auto factor = [](int bits) { return int64_t{times_power_of_x(kOne, bits)} << 1; };
  constexpr int64_t kForFirstHalf = factor(8 * kFoldedBytes + 32);
  constexpr int64_t kForSecondHalf = factor(8 * kFoldedBytes - 32);
  const __m128i factors = _mm_set_epi64x(kForSecondHalf, kForFirstHalf);

  __m128i block[kLanes] = {};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char *>(block), kFoldedBytes));
  block[0] ^= _mm_cvtsi32_si128(remainder);
  for (; bytes.size() >= kFoldedBytes; bytes.remove_prefix(kFoldedBytes))
    for (size_t i = 0; i < kLanes; ++i)
      block[i] = _mm_clmulepi64_si128(block[i], factors, 0x00) ^
                 _mm_clmulepi64_si128(block[i], factors, 0x11) ^
                 _mm_loadu_si128(reinterpret_cast<const __m128i *>(bytes.data()) + i);
  return by_tables(bytes, by_tables({reinterpret_cast<char *>(block), kFoldedBytes}, 0));
}
#endif

} // namespace

uint32_t crc32(std::string_view bytes, uint32_t before) {
#if defined(__x86_64__)
  if (bytes.size() >= kFoldedBytes && can_fold)
    return ~by_folding(bytes, ~before);
#endif
  return ~by_tables(bytes, ~before);
}

} // namespace pir
