// The CRC-32 of zlib and PNG.
#pragma once

#include <cstdint>
#include <string_view>

namespace pir {

// Continues from the checksum of what came before the bytes, which is 0 at first.
uint32_t crc32(std::string_view bytes, uint32_t before);

} // namespace pir
