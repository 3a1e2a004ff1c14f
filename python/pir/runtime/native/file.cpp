#include "file.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "checksum.h"

namespace pir {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMagic = "\x89PIRX\r\n\x1a";
constexpr size_t kWeightsAlignment = 4096, kMostHeaderBytes = 64 << 20;
constexpr size_t kPieceBytes = 256 << 10; // small enough to be still in cache for the checksum

// All our machines are little-endian, as the file is.
struct Preamble {
  char magic[8];
  uint32_t version, checksum;
  uint64_t header_bytes, code_bytes, weight_bytes;
};
constexpr size_t kUncheckedBytes = offsetof(Preamble, header_bytes);

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.size() >= prefix.size() && !strncasecmp(text.data(), prefix.data(), prefix.size());
}

// Without a byte order mark and white space.
std::string_view first_words(std::string_view text) {
  if (std::string_view mark = "\xef\xbb\xbf"; starts_with(text, mark))
    text.remove_prefix(mark.size());
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

void check_kind(std::string_view start) {
  if (const char *problem = failed_download(start))
    refuse(PIR_ERROR_FILE, problem);
  if (starts_with(first_words(start), "{"))
    refuse(PIR_ERROR_FILE, "is JSON, not a .pirx file: compile a Paddle program first");
  if (start.substr(0, kMagic.size()) != kMagic.substr(0, start.size()))
    refuse(PIR_ERROR_FILE, "is not a .pirx file");
  if (start.size() < sizeof(Preamble))
    refuse(PIR_ERROR_FILE, "is cut short: it has ", start.size(), " bytes");
}

// Checks the kind of the file, its version and its length.
Preamble read_preamble(std::string_view start, size_t file_bytes) {
  check_kind(start);
  Preamble preamble;
  std::memcpy(&preamble, start.data(), sizeof preamble);
  if (preamble.version < 1 || preamble.version > Header::kVersion)
    refuse(PIR_ERROR_UNSUPPORTED, "has format version ", preamble.version,
           ", but this pir reads 1 to ", Header::kVersion, ": ",
           preamble.version ? "upgrade pir" : "compile the model again");

  auto capped = [](uint64_t bytes) { return std::min(bytes, uint64_t{1} << 62); };
  size_t before_padding =
      sizeof preamble + capped(preamble.header_bytes) + capped(preamble.code_bytes);
  size_t declared = round_up(before_padding, kWeightsAlignment) + capped(preamble.weight_bytes);
  if (file_bytes != declared)
    refuse(PIR_ERROR_FILE, file_bytes < declared ? "is cut short" : "is damaged", ": it has ",
           with_commas(file_bytes), " bytes, but declares ", with_commas(declared));
  if (preamble.header_bytes > kMostHeaderBytes)
    refuse(PIR_ERROR_FILE, "is damaged: its header exceeds ", with_commas(kMostHeaderBytes),
           " bytes");
  return preamble;
}

Pages memory_for(size_t bytes) try {
  Pages memory(bytes);
  memory.commit(bytes);
  return memory;
} catch (const std::bad_alloc &) {
  refuse(PIR_ERROR_MEMORY, "no memory for its ", with_commas(bytes), " bytes");
}

// `fetch(to, offset, bytes)` brings a piece of the file into the memory.
template <class Fetch>
std::unique_ptr<File> checked(const Preamble &preamble, Pages memory, size_t bytes, Fetch fetch) {
  uint32_t checksum = 0;
  for (size_t offset = kUncheckedBytes; offset < bytes; offset += kPieceBytes) {
    size_t piece = std::min(kPieceBytes, bytes - offset);
    fetch(memory.data() + offset, offset, piece);
    checksum = crc32({memory.data() + offset, piece}, checksum);
  }
  if (checksum != preamble.checksum)
    refuse(PIR_ERROR_FILE, "is damaged: its checksum does not match");

  std::string_view rest(memory.data() + sizeof preamble, bytes - sizeof preamble);
  File::Parts parts{preamble.version, rest.substr(0, preamble.header_bytes),
                    rest.substr(preamble.header_bytes, preamble.code_bytes),
                    rest.substr(rest.size() - preamble.weight_bytes)};
  return std::make_unique<File>(std::move(memory), parts);
}

class RegularFile {
public:
  // Pipes and devices are refused, since they may block or never end.
  explicit RegularFile(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
      refuse(PIR_ERROR_FILE, "cannot read ", path, ": is not a regular file");
    descriptor_ = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor_ < 0)
      refuse(PIR_ERROR_FILE, "cannot read ", path, ": ", std::generic_category().message(errno));
    bytes_ = std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0);
  }
  RegularFile(const RegularFile &) = delete;
  ~RegularFile() { close(descriptor_); }

  size_t bytes() const { return bytes_; }
  Pages map() const { return Pages::of_file(descriptor_, bytes_); }

  void fetch(char *to, size_t offset, size_t bytes) const {
    for (size_t done = 0; done < bytes;) {
      ssize_t count = pread(descriptor_, to + done, bytes - done, offset + done);
      if (count == 0)
        refuse(PIR_ERROR_FILE, "was cut short while it was being read");
      if (count < 0 && errno != EINTR)
        refuse(PIR_ERROR_FILE, std::generic_category().message(errno));
      done += std::max<ssize_t>(count, 0);
    }
  }

private:
  int descriptor_;
  size_t bytes_;
};

} // namespace

std::unique_ptr<File> File::read(const char *path, bool is_mapped) {
  RegularFile file(path);
  return in_file(path, [&] {
    std::string start(std::min(sizeof(Preamble), file.bytes()), 0);
    file.fetch(start.data(), 0, start.size());
    Preamble preamble = read_preamble(start, file.bytes());
    Pages memory = is_mapped ? file.map() : memory_for(file.bytes());
    return checked(preamble, std::move(memory), file.bytes(), [&](auto... piece) {
      if (!is_mapped)
        file.fetch(piece...);
    });
  });
}

std::unique_ptr<File> File::copy(std::string_view bytes) {
  Preamble preamble = read_preamble(bytes.substr(0, sizeof(Preamble)), bytes.size());
  return checked(preamble, memory_for(bytes.size()), bytes.size(),
                 [&](char *to, size_t offset, size_t count) { bytes.copy(to, count, offset); });
}

File::File(Pages memory, const Parts &parts, const void *const *weights)
    : memory_(std::move(memory)), parts_(parts),
      header_(parts.header, parts.version, parts.code.size(),
              weights ? std::nullopt : std::optional(parts.weights.size())) {
  for (const Header::Weight &weight : header_.weights)
    weights_.push_back(weights ? static_cast<const char *>(*weights++)
                               : parts.weights.data() + weight.offset);
}

std::string_view File::code(const Header::Variant &variant) const {
  return parts_.code.substr(variant.code_offset, variant.code_bytes);
}

void File::keep_only(const Header::Variant &variant) {
  std::vector<bool> is_kept(weights_.size());
  for (const Header::WeightUse &use : variant.weights)
    if (!use.repacked)
      is_kept[use.source] = true;
  // The header and the code stay, since dropping them would split the weights' first huge page.
  size_t start = parts_.weights.data() - memory_.data(), unused = start;
  for (size_t i = 0; i < weights_.size(); ++i)
    if (const Header::Weight &weight = header_.weights[i]; is_kept[i]) {
      memory_.discard(unused, start + weight.offset);
      unused = start + weight.offset + weight.bytes;
    }
  memory_.discard(unused, memory_.size());
}

const char *failed_download(std::string_view start) {
  if (start.empty())
    return "is empty";
  if (starts_with(start, "version https://git-lfs"))
    return "is a Git LFS pointer; fetch the real file with `git lfs pull`";
  for (std::string_view tag : {"<!doctype"sv, "<html"sv, "<head"sv, "<?xml"sv})
    if (starts_with(first_words(start), tag))
      return "is a web page; the download fetched a page in place of the file";
  return nullptr;
}

} // namespace pir
