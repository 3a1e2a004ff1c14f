// The weights of one variant, as its code reads them.
#pragma once

#include <vector>

#include "file.h"
#include "pages.h"

namespace pir {

class Weights {
public:
  // Those that are stored as the variant reads them stay in the file, which must outlive this.
  Weights(const File &file, const Header::Variant &variant);

  const void *const *addresses() const { return addresses_.data(); }

private:
  Pages repacked_;
  std::vector<const void *> addresses_;
};

} // namespace pir
