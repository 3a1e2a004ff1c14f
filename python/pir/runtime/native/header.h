// What the JSON header of a `.pirx` file says. `docs/pirx.md` describes it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dtypes.h"

namespace pir {

struct Header {
  static constexpr uint32_t kVersion = 2;
  static constexpr int64_t kDynamic = -1;

  struct Input {
    std::string name;
    const Dtype *dtype;
    std::vector<int64_t> shape;
    std::vector<std::string> size_names; // for each axis, but only dynamic ones have any
    bool is_updated = false;
  };

  struct Output {
    std::string name;
    const Dtype *dtype;
    int32_t rank;
    std::vector<int64_t> squeezed; // axes that a call drops if their size is 1
  };

  struct Weight {
    const Dtype *dtype;
    std::vector<int64_t> shape;
    size_t offset, bytes;
  };

  // A weight as the code reads it: as it is stored, or with its columns in other panels.
  struct WeightUse {
    struct Panels {
      size_t count, width, bytes;
    };
    size_t source;
    std::optional<Panels> repacked;
  };

  // The code for one kind of CPU, and the tables that it refers to by position.
  struct Variant {
    std::string cpu, machine;
    std::vector<std::string> features;
    size_t code_offset, code_bytes;
    std::vector<WeightUse> weights;
    std::vector<std::string> checks;
    std::vector<std::vector<std::string>> layers; // of each launch

    // That of a check, in which {0} and {1} stand for its two values.
    std::string message_of(size_t check) const;
    // What to add to the message of a launch that failed.
    std::string place(size_t label) const;
  };

  struct Gpu {
    struct Kernel {
      std::string name;
      int64_t threads, shared_bytes;
      bool can_fail;
    };
    std::vector<Kernel> kernels;
    std::vector<int> architectures; // 80 for sm_80. Without any, the kernels are emulated

    // The last weights are machine code for each architecture, and then PTX.
    size_t image_count() const { return architectures.empty() ? 0 : architectures.size() + 1; }
  };

  // Throws unless the text is well formed, and describes just so many bytes of code and of weights.
  Header(std::string_view text, uint32_t version, size_t code_bytes,
         std::optional<size_t> weight_bytes);

  // A text that made a header, in the form of the latest version.
  static std::string upgraded(std::string_view text, uint32_t version, size_t code_bytes);

  std::vector<Input> inputs;   // without the key for random ops,
  bool takes_key = false;      // which comes after them
  std::vector<size_t> updated; // the positions of the inputs that a call writes into
  std::vector<Output> outputs;
  std::vector<Output> results; // of the code: on a GPU, the new values of `updated` follow
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<Weight> weights;
  std::vector<Variant> variants; // the best one first
  int64_t ranks = 1;
  std::optional<Gpu> gpu;
};

} // namespace pir
