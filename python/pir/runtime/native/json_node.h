// A value in a header's JSON, which refuses to be read as what it is not.
#pragma once

#define JSON_NO_IO // streams would triple the library's size
#include <nlohmann/json.hpp>

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <optional>

#include "error.h"

namespace pir {

using Json = nlohmann::json;

template <class... Pieces> [[noreturn]] void refuse_header(const Pieces &...pieces) {
  refuse(PIR_ERROR_FILE, "its header is invalid: ", pieces...);
}

// A node refers to the one that it was taken from, so it may not outlive that.
class Node {
public:
  explicit Node(const Json &header) : value_(header), key_("header") {}

  bool is_text() const { return value_.is_string(); }
  bool is_record() const { return value_.is_object(); }

  const std::string &text() const {
    expect(is_text());
    return value_.get_ref<const std::string &>();
  }

  bool flag() const {
    expect(value_.is_boolean());
    return value_.get<bool>();
  }

  int64_t number(int64_t most = std::numeric_limits<int64_t>::max()) const {
    expect(value_.is_number_integer());
    if (!value_.is_number_unsigned() || most < 0 || value_.get<uint64_t>() > uint64_t(most))
      refuse_header(place(), " is not between 0 and ", most);
    return value_.get<int64_t>();
  }

  // A key that this release does not know could change what the others mean.
  const Node &with_only(std::initializer_list<std::string_view> keys) const {
    for (const auto &[key, _] : members())
      if (std::find(keys.begin(), keys.end(), key) == keys.end())
        refuse_header(place(), " has the unknown key ", in_quotes(key.substr(0, 40)));
    return *this;
  }

  std::optional<Node> find(const char *key) const {
    auto found = members().find(key);
    return found == members().end() ? std::nullopt : std::optional(Node(found->second, this, key));
  }

  Node operator[](const char *key) const {
    if (std::optional<Node> found = find(key))
      return *found;
    refuse_header(place(), " lacks ", key);
  }

  template <class Visit> void for_each_member(Visit visit) const {
    for (const auto &[key, value] : members())
      visit(key, Node(value, parent_, key_));
  }

  template <class Visit> void for_each(Visit visit) const {
    expect(value_.is_array());
    for (const Json &item : value_)
      visit(Node(item, parent_, key_));
  }

  template <class Read> auto list(Read read) const {
    std::vector<decltype(read(*this))> items;
    for_each([&](const Node &item) { items.push_back(read(item)); });
    return items;
  }

  std::vector<std::string> texts() const {
    return list([](const Node &item) { return item.text(); });
  }

  std::vector<int64_t> numbers() const {
    return list([](const Node &item) { return item.number(); });
  }

private:
  Node(const Json &value, const Node *parent, const char *key)
      : value_(value), parent_(parent), key_(key) {}

  const Json::object_t &members() const {
    expect(is_record());
    return value_.get_ref<const Json::object_t &>();
  }

  std::string place() const { return parent_ ? parent_->place() + "." + key_ : key_; }

  void expect(bool holds) const {
    if (!holds)
      refuse_header(place(), " has the wrong form");
  }

  const Json &value_;
  const Node *parent_ = nullptr;
  const char *key_;
};

} // namespace pir
