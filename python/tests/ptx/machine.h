/* What the C that stands for PTX builds on. Barriers, copies and warps are the emulator's. */
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "emulator.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef unsigned __int128 u128;
typedef __int128 s128;

typedef union {
  u64 u64;
  u32 u32;
  u16 u16;
  u8 u8;
  s64 s64;
  s32 s32;
  s16 s16;
  s8 s8;
  double f64;
  float f32;
  _Float16 f16;
} Register;

#define BITS(x) ((Register){(u64)(x)})
#define FMA(a, b, c) _Generic(a, float: fmaf, default: fma)(a, b, c)

/* The emulator checks alignment, and in shared memory also bounds and races. LLVM merges halves
 * into wider elements, so every access counts as one of halves. */
static char *checked(PirEmulator *gpu, PirAccess kind, u64 address, s64 bytes) {
  char *at = (char *)address, *array = kind >= PIR_READ_SHARED ? gpu->shared : at;
  gpu->access(gpu, kind, array, INT32_MAX, at, bytes, 2);
  return at;
}

/* Rounds to so many bits after the leading one, with the exponents of float32. */
static float shortened(double x, int bits, double (*to_integer)(double)) {
  double unit = ldexp(1, fmax(logb(isfinite(x) ? x : 1), -126) - bits);
  return isnan(x) ? NAN : to_integer(x / unit) * unit;
}

static double from_bf16(u16 bits) { return BITS((u32)bits << 16).f32; }
static u16 to_bf16(double x) { return (Register){.f32 = shortened(x, 7, nearbyint)}.u32 >> 16; }
static float flushed(float x) { return fpclassify(x) == FP_SUBNORMAL ? x * 0 : x; }

/* It passes over a NaN, and takes -0 to be less than 0. */
static double maximum(double a, double b) { return a != b ? fmax(a, b) : signbit(a) ? b : a; }

/* Saturates. A NaN gives 0, or if either type has 64 bits, only the highest bit. */
static s128 to_integer(double x, int bits, int is_signed, int source_bits) {
  s128 least = -((s128)is_signed << (bits - 1)), beyond = least + ((s128)1 << bits);
  if (isnan(x))
    return (s128)(bits == 64 || source_bits == 64) << (bits - 1);
  return x < least ? least : x >= beyond ? beyond - 1 : (s128)x;
}

/* Each digit of `choice` picks a byte, or with its highest bit, that byte's sign. */
static u32 permuted(u32 low, u32 high, u32 choice) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i, choice >>= 4) {
    s8 byte = ((u64)high << 32 | low) >> choice % 8 * 8;
    result |= (u32)(u8)(choice & 8 ? byte >> 7 : byte) << 8 * i;
  }
  return result;
}
