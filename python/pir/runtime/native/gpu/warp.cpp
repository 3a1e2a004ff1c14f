#include "warp.h"

#include <cstring>

namespace pir {
namespace {

using Registers = uint32_t *const (&)[kWarp];

float as_float(uint32_t bits) {
  float number;
  std::memcpy(&number, &bits, sizeof number);
  return number;
}

float from_float16(uint32_t bits) {
  uint32_t sign = (bits & 0x8000) << 16, rest = (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00)
    return as_float(sign | 0x7f800000 | rest);
  return as_float(sign | rest) * 0x1p112f; // the difference of the exponents' biases
}

// Element `i` of a fragment. Halves fill each register from its low end.
float element(PirCollectiveOp op, const uint32_t *fragment, int i) {
  if (op == PIR_MMA_TF32)
    return as_float(fragment[i] & 0xffffe000);
  uint32_t bits = fragment[i / 2] >> (i % 2 * 16) & 0xffff;
  return op == PIR_MMA_F16 ? from_float16(bits) : as_float(bits << 16);
}

void shuffle(Registers registers) {
  uint32_t values[kWarp];
  for (int lane = 0; lane < kWarp; ++lane)
    values[lane] = registers[lane][0];
  for (int lane = 0; lane < kWarp; ++lane)
    registers[lane][0] = values[(lane ^ registers[lane][1]) % kWarp];
}

// Threads 8m to 8m + 7 name the rows of matrix m. Four threads in turn receive each row.
void load_matrices(Registers registers, bool transposed) {
  uint16_t matrices[4][8][8];
  for (int lane = 0; lane < kWarp; ++lane)
    std::memcpy(matrices[lane / 8][lane % 8], registers[lane], 16);
  for (int lane = 0; lane < kWarp; ++lane)
    for (int m = 0; m < 4; ++m) {
      auto at = [&](int column) -> uint32_t {
        return transposed ? matrices[m][column][lane / 4] : matrices[m][lane / 4][column];
      };
      registers[lane][m] = at(lane % 4 * 2) | at(lane % 4 * 2 + 1) << 16;
    }
}

// By the ISA's "Matrix Fragments for mma.m16n8k16 with floating point type", and "m16n8k8".
void multiply(PirCollectiveOp op, Registers registers) {
  float a[16][16] = {}, b[16][8] = {}, d[16][8];
  auto total = [&](int lane, int i) -> float & { // of C and of D
    return d[(lane >> 2) + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
  };
  for (int lane = 0; lane < kWarp; ++lane) {
    int group = lane >> 2, member = lane % 4;
    const uint32_t *left = registers[lane], *right = left + 4, *totals = left + 6;
    if (op == PIR_MMA_TF32) {
      for (int i = 0; i < 4; ++i)
        a[i == 0 || i == 2 ? group : group + 8][i < 2 ? member : member + 4] = element(op, left, i);
      for (int i = 0; i < 2; ++i)
        b[i == 0 ? member : member + 4][group] = element(op, right, i);
    } else {
      for (int i = 0; i < 8; ++i) {
        int row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
        a[row][member * 2 + (i & 1) + (i < 4 ? 0 : 8)] = element(op, left, i);
      }
      for (int i = 0; i < 4; ++i)
        b[member * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = element(op, right, i);
    }
    for (int i = 0; i < 4; ++i)
      total(lane, i) = as_float(totals[i]);
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < 16; ++k)
      for (int column = 0; column < 8; ++column)
        d[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < kWarp; ++lane)
    for (int i = 0; i < 4; ++i)
      std::memcpy(&registers[lane][i], &total(lane, i), sizeof(float));
}

} // namespace

void run_collective(PirCollectiveOp op, Registers registers) {
  if (op == PIR_SHUFFLE_XOR)
    shuffle(registers);
  else if (op == PIR_LOAD_MATRICES || op == PIR_LOAD_TRANSPOSED)
    load_matrices(registers, op == PIR_LOAD_TRANSPOSED);
  else
    multiply(op, registers);
}

} // namespace pir
