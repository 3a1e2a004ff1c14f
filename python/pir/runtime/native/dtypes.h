// The types of elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pir.h"

namespace pir {

struct Dtype {
  PirDtype code;
  const char *name;
  size_t bytes, alignment;
};

inline constexpr Dtype kDtypes[] = {
    {PIR_BOOL, "bool", 1, 1},
    {PIR_INT8, "int8", 1, 1},
    {PIR_INT16, "int16", 2, 2},
    {PIR_INT32, "int32", 4, 4},
    {PIR_INT64, "int64", 8, 8},
    {PIR_UINT8, "uint8", 1, 1},
    {PIR_UINT16, "uint16", 2, 2},
    {PIR_UINT32, "uint32", 4, 4},
    {PIR_UINT64, "uint64", 8, 8},
    {PIR_FLOAT16, "float16", 2, 2},
    {PIR_BFLOAT16, "bfloat16", 2, 2},
    {PIR_FLOAT32, "float32", 4, 4},
    {PIR_FLOAT64, "float64", 8, 8},
    {PIR_COMPLEX64, "complex64", 8, 4},
    {PIR_COMPLEX128, "complex128", 16, 8},
};

// Null if there is none.
inline const Dtype *dtype_of(int32_t code) {
  for (const Dtype &dtype : kDtypes)
    if (dtype.code == code)
      return &dtype;
  return nullptr;
}

// Of a tensor with no negative size, or -1 if they overflow. Strides must fit even if a size is 0.
inline int64_t bytes_of(int64_t element_bytes, int64_t rank, const int64_t *shape) {
  int64_t bytes = element_bytes;
  bool is_empty = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0)
      is_empty = true;
    else if (__builtin_mul_overflow(bytes, shape[axis], &bytes))
      return -1;
  }
  return is_empty ? 0 : bytes;
}

} // namespace pir
