#include "library.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <system_error>

#include "error.h"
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

Library::Library(std::string_view image) : handle_(nullptr, dlclose) {
  auto refuse_code = [](const auto &...cause) {
    refuse(PIR_ERROR_UNSUPPORTED, "cannot load the model's code: ", cause...);
  };
  int descriptor = memfd_create("pir-model", MFD_CLOEXEC);
  std::unique_ptr<FILE, int (*)(FILE *)> file(descriptor < 0 ? nullptr : fdopen(descriptor, "wb"),
                                              std::fclose);
  if (!file || std::fwrite(image.data(), 1, image.size(), file.get()) != image.size() ||
      std::fflush(file.get()))
    refuse_code(std::generic_category().message(errno));

  handle_.reset(dlopen(unique_path(descriptor).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle_)
    refuse_code(dlerror());
  entry_ = reinterpret_cast<PirMain>(find("pir_main"));
  if (!entry_)
    refuse_code("it does not define pir_main");
  // Code from a file of version 1 has no such table: it was linked with the C library.
  if (auto *imports = static_cast<PirImport *>(find("pir_imports")))
    if (const PirImport *unknown = pir_fill_imports(imports))
      refuse_code("it needs ", unknown->name, ": upgrade pir");
}

void *Library::find(const char *symbol) const { return dlsym(handle_.get(), symbol); }

} // namespace pir
