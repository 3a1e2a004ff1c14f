// Fuzzes the C library through `pir.h`: loading from memory, describing a model, and calling it.
//
// A file's code is trusted by design, so a stand-in takes the place of `library.cpp`. It reads all
// that a call was promised of its inputs, so the sanitiser finds a check that lets too much
// through.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "checksum.h"
#include "json_node.h"
#include "library.h"
#include "pages.h"
#include "pir.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t most_bytes);

namespace {

using pir::Json;
using Random = std::minstd_rand;

constexpr size_t kStampBytes = 16, kPreambleBytes = 40, kPage = 4096; // as in docs/pirx.md
constexpr size_t kMostBytes = 1 << 16;                                // of a part, or of an input

const PirModel *running;
volatile uint32_t sink;

void touch(const void *data, size_t bytes) {
  sink = pir::crc32({static_cast<const char *>(data), bytes}, 0);
}

int64_t read_inputs(PirCall *call, const void *const *inputs, const int64_t *shapes,
                    const void *const *) {
  for (size_t i = 0; i < pir_input_count(running); ++i) {
    const PirInput &input = *pir_input(running, i);
    size_t bytes = pir_dtype_bytes(input.dtype);
    for (int32_t axis = 0; axis < input.rank; ++axis, ++shapes)
      bytes *= input.shape[axis] < 0 ? *shapes : input.shape[axis];
    touch(inputs[i], bytes);
  }
  const std::vector<int64_t> ones(PIR_MAX_RANK, 1), element(2);
  for (size_t i = 0; const PirOutput *output = pir_output(running, i); ++i)
    call->set_output(call, i, element.data(), pir_dtype_bytes(output->dtype), output->rank,
                     ones.data());
  call->require(call, sink % 4, sink % 3, -1, 2);
  return call->status;
}

// With inputs that are mostly right.
void call(PirModel *model, Random &random) {
  auto seldom = [&] { return random() % 16 == 0; };
  std::vector<std::vector<char>> buffers;
  std::vector<PirTensor> inputs, outputs(pir_output_count(model));
  for (size_t i = 0; const PirInput *input = pir_input(model, i); ++i) {
    PirTensor tensor{nullptr, 0, input->dtype + seldom(), input->rank - seldom(), {}};
    size_t bytes = pir_dtype_bytes(tensor.dtype);
    for (int32_t axis = 0; axis < tensor.rank; ++axis) {
      bool is_free = input->size_names[axis] || seldom();
      bytes *= tensor.shape[axis] = is_free ? 2 - seldom() * (random() % 4) : input->shape[axis];
    }
    tensor.bytes = std::min(bytes - seldom(), kMostBytes);
    tensor.data = buffers.emplace_back(tensor.bytes).data();
    inputs.push_back(tensor);
  }
  running = model;
  pir_error_free(pir_run(model, inputs.data(), inputs.size(), outputs.data(), outputs.size()));
  for (const PirTensor &output : outputs) {
    touch(output.data, output.bytes);
    pir_buffer_free(output.data);
  }
}

std::string mutated_text(std::string text) {
  size_t bytes = text.size();
  text.resize(bytes + 64);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(text.data()), bytes, text.size()));
  return text;
}

void gather(Json &value, std::vector<Json *> &places) {
  places.push_back(&value);
  if (value.is_structured())
    for (Json &item : value)
      gather(item, places);
}

// Mostly stays JSON, so that it gets past the parser.
std::string mutated_header(const std::string &text, Random &random) {
  static const Json junk = Json::parse(R"([
    0, 1, 2, 3, 8, 16, 33, -1, 0.5, 4294967296, 4611686018427387904, 9223372036854775807,
    18446744073709551615, null, true, "", "\u0000", [], {}, ["ids"], "bfloat16", "pir.random_key",
    "pir.source", "updated", "squeezed", "rank", "ranks", "gpu",
    {"kernels": [{"name": "k", "threads": 32, "shared_bytes": 0, "can_fail": true}],
     "images": ["sm_80", "ptx"], "on_cpu": [{"op": "o", "layers": [], "reason": "r"}]}])");
  Json header = Json::parse(text, nullptr, false);
  if (header.is_discarded() || random() % 16 == 0)
    return mutated_text(text);
  std::vector<Json *> places;
  gather(header, places);
  auto pick = [&](const auto &items) { return items[random() % items.size()]; };
  Json &place = random() % 8 ? *pick(places) : header;
  Json other = random() % 2 ? pick(junk) : *pick(places), key = pick(junk);
  if (place.is_array() && random() % 2)
    place.push_back(place.empty() ? other : pick(place));
  else if (place.is_object() && key.is_string())
    place[key.get<std::string>()] = other;
  else if (place.is_structured() && !place.empty() && random() % 2)
    place.erase(std::next(place.begin(), random() % place.size()));
  else
    place = other;
  return header.dump();
}

} // namespace

pir::Library::Library(std::string_view image) : handle_(nullptr, nullptr), entry_(read_inputs) {
  if (!image.empty())
    sink = image.front() + image.back();
}

void *pir::Library::find(const char *) const { return nullptr; }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
  Random random(bytes < kStampBytes ? 1 : data[kStampBytes - 1] << 8 | data[kStampBytes - 2]);
  const char *cpus[] = {nullptr, nullptr, nullptr, "x86-64", "aarch64"};
  PirOptions options{};
  options.struct_bytes = sizeof options;
  options.cpu = cpus[random() % std::size(cpus)];
  PirModel *model;
  PirError *error = pir_load_memory(data, bytes, &options, &model);
  if (!error == !model || (error && !*pir_error_message(error)))
    std::abort();
  pir_error_free(error);
  for (size_t i = 0; const PirMetadata *entry = pir_metadata(model, i); ++i)
    touch(entry->key, entry->key_bytes + 1), touch(entry->value, entry->value_bytes + 1);
  for (int i = 0; model && i < 4; ++i)
    call(model, random);
  pir_model_free(model);
  return 0;
}

// Most edits mend the sizes and the checksum, which would otherwise stop them all.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most_bytes,
                                          unsigned seed) {
  Random random(seed);
  if (bytes < kPreambleBytes || random() % 8 == 0)
    return LLVMFuzzerMutate(data, bytes, most_bytes);
  std::string file(data, data + bytes);
  uint64_t sizes[3];
  std::memcpy(sizes, &file[kStampBytes], sizeof sizes);
  std::string header = mutated_header(file.substr(kPreambleBytes, sizes[0]), random);
  sizes[0] = header.size(), sizes[1] %= kMostBytes, sizes[2] %= kMostBytes;
  if (random() % 16 == 0)
    sizes[2] = random() % 16 * pir::kAlignment;

  file = file.substr(0, kPreambleBytes) + header;
  file.resize(pir::round_up(file.size() + sizes[1], kPage) + sizes[2]);
  std::memcpy(&file[kStampBytes], sizes, sizeof sizes);
  uint32_t checksum = pir::crc32(std::string_view(file).substr(kStampBytes), 0);
  std::memcpy(&file[kStampBytes - sizeof checksum], &checksum, sizeof checksum);
  return file.copy(reinterpret_cast<char *>(data), most_bytes);
}
