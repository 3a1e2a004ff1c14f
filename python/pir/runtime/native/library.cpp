#include "library.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <system_error>

#include "imports.h"

namespace pir {
namespace {

// `dlopen` answers a path it knows with the library it has, though the descriptor in that path may
// since have been closed and reused. So each path spells a serial number, in "./" and "/" for bits.
std::string unique_path(int descriptor) {
  static std::atomic<uint64_t> serial{0};
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = ++serial; bits; bits >>= 1)
    path += bits & 1 ? "./" : "/";
  return path + std::to_string(descriptor);
}

} // namespace

Library::Library(const void *image, size_t bytes) : handle_(nullptr, dlclose) {
  int descriptor = memfd_create("pir-model", MFD_CLOEXEC);
  std::unique_ptr<FILE, int (*)(FILE *)> file(descriptor < 0 ? nullptr : fdopen(descriptor, "wb"),
                                              std::fclose);
  if (!file || std::fwrite(image, 1, bytes, file.get()) != bytes || std::fflush(file.get()))
    throw std::system_error(errno, std::generic_category());

  handle_.reset(dlopen(unique_path(descriptor).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle_)
    throw std::runtime_error(dlerror());
  entry_ = reinterpret_cast<PirMain>(find("pir_main"));
  if (!entry_)
    throw std::runtime_error("it does not define pir_main");
  // Code from a file of version 1 has no such table: it was linked with the C library.
  if (auto *imports = static_cast<PirImport *>(find("pir_imports")))
    if (const PirImport *unknown = pir_fill_imports(imports))
      throw std::runtime_error(std::string("it needs ") + unknown->name + ": upgrade pir");
}

void *Library::find(const char *symbol) const { return dlsym(handle_.get(), symbol); }

} // namespace pir
