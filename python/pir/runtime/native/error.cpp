#include "error.h"

#include <cstdio>
#include <new>

namespace pir {
namespace {

// Never destroyed, since other threads may go on while the process exits.
PirError &out_of_memory = *new PirError(PIR_ERROR_MEMORY, "out of memory");

} // namespace

std::string in_quotes(std::string_view name) {
  std::string quoted = "'";
  for (unsigned char each : name) {
    char escaped[5];
    std::snprintf(escaped, sizeof escaped, each < ' ' ? "\\x%02x" : "%c", each);
    quoted += escaped;
  }
  return quoted + "'";
}

std::string with_commas(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > 3; end -= 3)
    digits.insert(end - 3, ",");
  return digits;
}

PirError *error_for_caller(const std::exception &cause) noexcept {
  if (dynamic_cast<const std::bad_alloc *>(&cause))
    return &out_of_memory;
  try {
    auto *own = dynamic_cast<const PirError *>(&cause);
    return new PirError(own ? own->kind : PIR_ERROR_RUN, cause.what());
  } catch (const std::bad_alloc &) {
    return &out_of_memory;
  }
}

} // namespace pir

PirErrorKind pir_error_kind(const PirError *error) { return error ? error->kind : PirErrorKind{}; }

const char *pir_error_message(const PirError *error) { return error ? error->what() : ""; }

void pir_error_free(PirError *error) {
  if (error != &pir::out_of_memory)
    delete error;
}
