#include "variants.h"

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

#include <algorithm>

#include "error.h"

namespace pir {
namespace {

// The CPU itself is asked, since under an emulator /proc/cpuinfo describes another.
#if defined(__x86_64__)
constexpr const char *kMachine = "x86_64";

enum Register { kEax, kEbx, kEcx, kEdx };
// The registers that the system must save for a thread, as bits of XCR0.
enum State : unsigned { kNone = 0, kYmm = 0x06, kZmm = 0xe6 };

struct Feature {
  const char *name;
  unsigned leaf, subleaf;
  Register answer;
  int bit;
  State state;
};

constexpr Feature kXgetbv{"osxsave", 1, 0, kEcx, 27, kNone};
constexpr Feature kFeatures[] = {
    {"fma", 1, 0, kEcx, 12, kYmm},         {"movbe", 1, 0, kEcx, 22, kNone},
    {"avx", 1, 0, kEcx, 28, kYmm},         {"f16c", 1, 0, kEcx, 29, kYmm},
    {"bmi1", 7, 0, kEbx, 3, kNone},        {"avx2", 7, 0, kEbx, 5, kYmm},
    {"bmi2", 7, 0, kEbx, 8, kNone},        {"avx512f", 7, 0, kEbx, 16, kZmm},
    {"avx512dq", 7, 0, kEbx, 17, kZmm},    {"avx512cd", 7, 0, kEbx, 28, kZmm},
    {"avx512bw", 7, 0, kEbx, 30, kZmm},    {"avx512vl", 7, 0, kEbx, 31, kZmm},
    {"avx512_vnni", 7, 0, kEcx, 11, kZmm}, {"avx_vnni", 7, 1, kEax, 4, kYmm},
    {"avx512_bf16", 7, 1, kEax, 5, kZmm},  {"avx512_vp2intersect", 7, 0, kEdx, 8, kZmm},
    {"sse4a", 0x80000001, 0, kEcx, 6, kNone},
};

bool is_present(const Feature &feature) {
  unsigned answers[4] = {};
  __get_cpuid_count(feature.leaf, feature.subleaf, &answers[kEax], &answers[kEbx], &answers[kEcx],
                    &answers[kEdx]);
  return answers[feature.answer] >> feature.bit & 1;
}

bool is_usable(const Feature &feature) {
  static const unsigned saved = [] {
    unsigned low = 0;
    if (is_present(kXgetbv))
      asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
  }();
  return (saved & feature.state) == feature.state && is_present(feature);
}
#elif defined(__aarch64__)
constexpr const char *kMachine = "aarch64";

struct Feature {
  const char *name;
  int bit; // of AT_HWCAP
};

constexpr Feature kFeatures[] = {{"asimd", 1}, {"asimddp", 20}};

bool is_usable(const Feature &feature) { return getauxval(AT_HWCAP) >> feature.bit & 1; }
#else
#error "pir generates code only for x86-64 and AArch64"
#endif

// Listed at load time, so that no `fork` can find it half made. It is never destroyed, since other
// threads may go on while the process exits.
const std::vector<const char *> &usable_features = *[] {
  auto *names = new std::vector<const char *>;
  for (const Feature &feature : kFeatures)
    if (is_usable(feature))
      names->push_back(feature.name);
  return names;
}();

std::vector<std::string> missing_features(const Header::Variant &variant) {
  std::vector<std::string> missing;
  for (const std::string &name : variant.features)
    if (std::find(usable_features.begin(), usable_features.end(), name) == usable_features.end())
      missing.push_back(name);
  return missing;
}

} // namespace

const std::vector<const char *> &cpu_features() { return usable_features; }

const Header::Variant &choose_variant(const Header &header, const char *cpu) {
  const Header::Variant *asked = nullptr, *nearest = nullptr;
  for (const Header::Variant &variant : header.variants) {
    if (cpu && variant.cpu != cpu)
      continue;
    asked = &variant;
    if (variant.machine != kMachine)
      continue;
    if (missing_features(variant).empty())
      return variant;
    nearest = &variant;
  }
  if (!asked)
    refuse(PIR_ERROR_ARGUMENT, "the model has no code for ", in_quotes(cpu), ", only for ",
           listed(header.variants, [](const Header::Variant &each) { return each.cpu; }));
  if (!nearest)
    refuse(PIR_ERROR_UNSUPPORTED, "the model was compiled for ", asked->machine,
           ", but this machine is ", kMachine);
  refuse(PIR_ERROR_UNSUPPORTED, "the model needs instructions that this CPU lacks (",
         listed(missing_features(*nearest)), "): compile it again for this CPU");
}

} // namespace pir
