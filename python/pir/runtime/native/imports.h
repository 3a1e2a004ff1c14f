/* The services of the C library, for a compiled model. Plain C.
 *
 * A model imports no symbol, which would tie it to one C library and its version. It exports the
 * array `pir_imports` instead, which ends with an empty name, and calls through that. This is not
 * part of `PirCall`, because LLVM adds such calls in places that have no call at hand.
 */
#ifndef PIR_IMPORTS_H
#define PIR_IMPORTS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  char name[24];
  void (*function)(void);
} PirImport;

/* What a model may ask for. Each REAL also has a form for floats, whose name ends in f. */
#define PIR_IMPORTS(PLAIN, REAL)                                                                   \
  PLAIN(memcmp) PLAIN(memcpy) PLAIN(memmove) PLAIN(memset) PLAIN(malloc) PLAIN(free)               \
  REAL(acos) REAL(asin) REAL(atan) REAL(atan2) REAL(cos) REAL(sin) REAL(sincos) REAL(tan)          \
  REAL(acosh) REAL(asinh) REAL(atanh) REAL(cosh) REAL(sinh) REAL(tanh)                             \
  REAL(exp) REAL(exp2) REAL(exp10) REAL(expm1) REAL(log) REAL(log2) REAL(log10) REAL(log1p)        \
  REAL(cbrt) REAL(hypot) REAL(pow) REAL(sqrt) REAL(erf) REAL(erfc) REAL(lgamma) REAL(tgamma)       \
  REAL(ceil) REAL(floor) REAL(nearbyint) REAL(rint) REAL(round) REAL(roundeven) REAL(trunc)        \
  REAL(lrint) REAL(llrint) REAL(lround) REAL(llround) REAL(frexp) REAL(ldexp) REAL(modf)           \
  REAL(fma) REAL(fmax) REAL(fmin) REAL(fmod) REAL(remainder)

/* Fills in the functions. Returns null, or the first entry whose name is unknown. */
const PirImport *pir_fill_imports(PirImport *imports);

#ifdef __cplusplus
}
#endif

#endif
