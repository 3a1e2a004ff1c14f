// A `.pirx` file in memory, checked. `docs/pirx.md` describes the format.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "error.h"
#include "header.h"
#include "pages.h"

namespace pir {

class File {
public:
  struct Parts {
    uint32_t version;
    std::string_view header, code, weights;
  };

  // The errors of this one name the path.
  static std::unique_ptr<File> read(const char *path, bool is_mapped);
  static std::unique_ptr<File> copy(std::string_view bytes);

  // `weights` may give the address of each, which is otherwise among the parts.
  File(Pages memory, const Parts &parts, const void *const *weights = nullptr);

  const Parts &parts() const { return parts_; }
  const Header &header() const { return header_; }
  std::string_view code(const Header::Variant &variant) const;
  const char *weight(size_t index) const { return weights_[index]; }

  // Gives back the memory of all but the weights that the variant reads where they are.
  void keep_only(const Header::Variant &variant);

private:
  Pages memory_;
  Parts parts_;
  Header header_;
  std::vector<const char *> weights_;
};

// What a failed download has left in place of a file, given its first bytes, or null.
const char *failed_download(std::string_view start);

// Puts the path before the message of an error.
template <class Action> auto in_file(const char *path, Action action) {
  try {
    return action();
  } catch (const PirError &error) {
    refuse(error.kind, path, ": ", error.message);
  }
}

} // namespace pir
