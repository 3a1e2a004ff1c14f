// The exception behind every failure, and the pieces of its messages.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "pir.h"

struct PirError : std::exception {
  PirError(PirErrorKind kind, std::string message) : kind(kind), message(std::move(message)) {}
  const char *what() const noexcept override { return message.c_str(); }

  PirErrorKind kind;
  std::string message;
};

namespace pir {

// Joins texts and integers.
template <class... Pieces> std::string text(const Pieces &...pieces) {
  std::string joined;
  auto append = [&](const auto &piece) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(piece)>>)
      joined += std::to_string(piece);
    else
      joined += piece;
  };
  (append(pieces), ...);
  return joined;
}

template <class... Pieces> [[noreturn]] void refuse(PirErrorKind kind, const Pieces &...pieces) {
  throw PirError(kind, text(pieces...));
}

template <class Items, class Describe> std::string listed(const Items &items, Describe describe) {
  std::string joined;
  const char *separator = "";
  for (const auto &item : items)
    joined += text(std::exchange(separator, ", "), describe(item));
  return joined;
}

template <class Items> std::string listed(const Items &items) {
  return listed(items, [](const auto &item) { return item; });
}

// A name in quotes, with its control characters escaped.
std::string in_quotes(std::string_view name);
// As in 1,000,000.
std::string with_commas(uint64_t number);

// An error for C, which may be a static one if there is no memory left.
PirError *error_for_caller(const std::exception &cause) noexcept;

// No exception may reach C.
template <class Action> PirError *guarded(Action action) {
  try {
    action();
    return nullptr;
  } catch (const std::exception &cause) {
    return error_for_caller(cause);
  }
}

} // namespace pir
