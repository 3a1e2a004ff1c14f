#include "signature.h"

#include <algorithm>
#include <map>

#include "error.h"

namespace pir {
namespace {

std::string shape_text(const Header::Input &input) {
  std::vector<std::string> sizes = input.size_names;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    if (input.shape[axis] != Header::kDynamic)
      sizes[axis] = text(input.shape[axis]);
  return text("[", listed(sizes), "]");
}

std::string shape_text(const PirTensor &tensor) {
  if (tensor.rank < 0 || tensor.rank > PIR_MAX_RANK)
    return text("rank ", tensor.rank);
  return text("shape [", listed(std::vector(tensor.shape, tensor.shape + tensor.rank)), "]");
}

} // namespace

Signature::Signature(const Header &header)
    : declared_(header.inputs), size_names_(declared_.size()), origins_(declared_.size()),
      updates_any_(!header.updated.empty()) {
  std::map<std::string_view, Axis> first_with_name;
  for (size_t i = 0; i < declared_.size(); ++i) {
    const Header::Input &input = declared_[i];
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      const std::string &name = input.size_names[axis];
      bool is_dynamic = input.shape[axis] == Header::kDynamic;
      Axis own{i, axis};
      size_names_[i].push_back(is_dynamic ? name.c_str() : nullptr);
      origins_[i].push_back(is_dynamic ? first_with_name.emplace(name, own).first->second : own);
    }
    inputs_.push_back({input.name.c_str(), input.dtype->code,
                       static_cast<int32_t>(input.shape.size()), input.shape.data(),
                       size_names_[i].data(), input.is_updated});
  }
  for (const Header::Output &output : header.outputs)
    outputs_.push_back({output.name.c_str(), output.dtype->code, output.rank});
  for (const auto &[key, value] : header.metadata)
    metadata_.push_back({key.c_str(), key.size(), value.c_str(), value.size()});
}

void Signature::check_types(const PirTensor *tensors, size_t count) const {
  if (count != declared_.size() || (count && !tensors)) {
    auto name = [](const Header::Input &input) { return in_quotes(input.name); };
    refuse(PIR_ERROR_ARGUMENT, "got ", tensors ? count : 0, " inputs, but the model takes ",
           declared_.empty() ? "none" : listed(declared_, name));
  }
  for (size_t input = 0; input < count; ++input)
    check_type(tensors, input);
}

void Signature::check(const PirTensor *tensors, size_t count) const {
  check_types(tensors, count);
  for (size_t input = 0; input < count; ++input)
    check_buffer(tensors[input], input);
  if (updates_any_)
    check_overlaps(tensors);
}

void Signature::check_type(const PirTensor *tensors, size_t input) const {
  const PirTensor &tensor = tensors[input];
  const Header::Input &declared = declared_[input];
  auto refuse_shape = [&](const auto &...cause) {
    refuse(PIR_ERROR_ARGUMENT, subject(input), " has ", shape_text(tensor),
           ", but the model takes ", shape_text(declared), ": ", cause...);
  };
  if (tensor.rank != inputs_[input].rank)
    refuse_shape("its rank must be ", inputs_[input].rank);
  for (int32_t axis = 0; axis < tensor.rank; ++axis) {
    int64_t size = tensor.shape[axis], fixed = declared.shape[axis];
    Axis origin = origins_[input][axis];
    if (size < 0)
      refuse_shape("no size may be negative");
    if (size > PIR_MAX_SIZE)
      refuse_shape("no size may exceed ", PIR_MAX_SIZE);
    if (fixed != Header::kDynamic && size != fixed)
      refuse_shape("axis ", axis, " must be ", fixed);
    if (int64_t known = tensors[origin.input].shape[origin.axis]; size != known)
      refuse_shape("axis ", axis, " must be ", known, ", like axis ", origin.axis, " of ",
                   in_quotes(declared_[origin.input].name));
  }

  bool takes_bits = declared.dtype->code == PIR_BFLOAT16;
  if (tensor.dtype != declared.dtype->code && !(takes_bits && tensor.dtype == PIR_UINT16)) {
    const Dtype *given = dtype_of(tensor.dtype);
    refuse(PIR_ERROR_ARGUMENT, subject(input), " has ",
           given ? text("dtype ", given->name) : text("the unknown dtype ", tensor.dtype),
           ", but the model takes ", declared.dtype->name, takes_bits ? " (as uint16)" : "");
  }
}

void Signature::check_buffer(const PirTensor &tensor, size_t input) const {
  int64_t needed = bytes_of(tensor);
  if (needed < 0)
    refuse(PIR_ERROR_ARGUMENT, subject(input), " has ", shape_text(tensor),
           ", whose size overflows 64 bits");
  if (size_t held = tensor.data ? tensor.bytes : 0; held < static_cast<size_t>(needed))
    refuse(PIR_ERROR_ARGUMENT, subject(input), " has ", shape_text(tensor), ", which takes ",
           with_commas(needed), " bytes, but its buffer has ", with_commas(held));
  size_t alignment = declared_[input].dtype->alignment;
  if (needed && reinterpret_cast<uintptr_t>(tensor.data) % alignment)
    refuse(PIR_ERROR_ARGUMENT, subject(input), " is not aligned to ", alignment, " bytes");
}

void Signature::check_overlaps(const PirTensor *tensors) const {
  struct Span {
    uintptr_t begin, end;
    size_t input;
  };
  std::vector<Span> spans;
  for (size_t input = 0; input < declared_.size(); ++input) {
    auto begin = reinterpret_cast<uintptr_t>(tensors[input].data);
    if (int64_t bytes = bytes_of(tensors[input]))
      spans.push_back({begin, begin + bytes, input});
  }
  std::stable_sort(spans.begin(), spans.end(), [](Span a, Span b) { return a.begin < b.begin; });
  for (auto span = spans.begin(); span != spans.end(); ++span)
    for (auto later = span + 1; later != spans.end() && later->begin < span->end; ++later)
      if (const auto &one = declared_[span->input], &other = declared_[later->input];
          one.is_updated || other.is_updated)
        refuse(PIR_ERROR_ARGUMENT, "inputs ", in_quotes(one.name), " and ", in_quotes(other.name),
               " overlap, but one of them is updated in place");
}

std::string Signature::subject(size_t input) const {
  return "input " + in_quotes(declared_[input].name);
}

} // namespace pir
