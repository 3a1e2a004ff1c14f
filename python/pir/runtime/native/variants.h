// What this CPU can run, and the choice among a file's variants.
#pragma once

#include <vector>

#include "header.h"

namespace pir {

// Among those that code can need, under their names in /proc/cpuinfo.
const std::vector<const char *> &cpu_features();

// The one for `cpu`, or else the first that runs here. Throws if there is none.
const Header::Variant &choose_variant(const Header &header, const char *cpu);

} // namespace pir
