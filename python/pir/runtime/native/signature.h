// What a model takes and gives, as `pir.h` describes it, and the checks of a call's inputs.
#pragma once

#include <vector>

#include "header.h"
#include "pir.h"

namespace pir {

class Signature {
public:
  // The header must outlive it.
  explicit Signature(const Header &header);
  Signature(const Signature &) = delete;

  const std::vector<PirInput> &inputs() const { return inputs_; }
  const std::vector<PirOutput> &outputs() const { return outputs_; }
  const std::vector<PirMetadata> &metadata() const { return metadata_; }

  // These throw. The second does the first too.
  void check_types(const PirTensor *tensors, size_t count) const;
  void check(const PirTensor *tensors, size_t count) const;

private:
  struct Axis {
    size_t input, axis;
  };

  void check_type(const PirTensor *tensors, size_t input) const;
  void check_buffer(const PirTensor &tensor, size_t input) const;
  void check_overlaps(const PirTensor *tensors) const;
  std::string subject(size_t input) const;

  const std::vector<Header::Input> &declared_;
  std::vector<std::vector<const char *>> size_names_;
  std::vector<std::vector<Axis>> origins_; // for each axis, the first whose size it must have
  bool updates_any_;
  std::vector<PirInput> inputs_;
  std::vector<PirOutput> outputs_;
  std::vector<PirMetadata> metadata_;
};

// Of the elements of a tensor whose type has been checked, or -1 if they overflow.
inline int64_t bytes_of(const PirTensor &tensor) {
  return bytes_of(dtype_of(tensor.dtype)->bytes, tensor.rank, tensor.shape);
}

} // namespace pir
