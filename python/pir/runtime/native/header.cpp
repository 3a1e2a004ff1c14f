#include "header.h"

#include <map>
#include <set>

#include "json_node.h"
#include "pages.h"

namespace pir {
namespace {

constexpr int kMostNesting = 16;
constexpr std::string_view kKeyName = "pir.random_key";

// Checked ahead of the parser, which would spend dozens of bytes on each bracket.
bool nests_too_deep(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kMostNesting; ++i) {
    if (text[i] == '\\')
      ++i;
    else if (text[i] == '"')
      in_string = !in_string;
    else if (!in_string)
      depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
  }
  return depth > kMostNesting;
}

// Version 1 had one variant, whose keys stood in the header itself.
void upgrade(Json &header, size_t code_bytes) {
  Node old(header);
  Json variant{{"cpu", old["machine"].text()}, {"code_bytes", code_bytes}};
  Json &uses = variant["weights"] = Json::array();
  old["weights"].for_each([&](const Node &) { uses.push_back(uses.size()); });
  for (const char *key : {"machine", "cpu_features", "checks", "launches"}) {
    variant[key] = std::move(header[key]);
    header.erase(key);
  }
  header["variants"] = Json::array({std::move(variant)});
  if (Node metadata = old["metadata"]; metadata.find("pir.source")) {
    header["source"] = metadata["pir.source"].text();
    header["metadata"].erase("pir.source");
  }
}

Json parse(std::string_view text, uint32_t version, size_t code_bytes) {
  if (nests_too_deep(text))
    refuse_header("it nests more than ", kMostNesting, " deep");
  Json header;
  try {
    header = Json::parse(text);
  } catch (const Json::parse_error &error) {
    refuse_header("it is not JSON, from byte ", error.byte, " on");
  } catch (const Json::out_of_range &) {
    refuse_header("a number is too large");
  }
  if (version == 1)
    upgrade(header, code_bytes);
  return header;
}

const Dtype *read_dtype(const Node &node) {
  for (const Dtype &dtype : kDtypes)
    if (node.text() == dtype.name)
      return &dtype;
  refuse_header("unknown dtype ", in_quotes(node.text().substr(0, 40)));
}

void check_rank(const std::vector<int64_t> &shape) {
  if (shape.size() > PIR_MAX_RANK)
    refuse_header("a shape has more than ", PIR_MAX_RANK, " axes");
}

size_t checked_bytes(const Dtype &dtype, const std::vector<int64_t> &shape) {
  check_rank(shape);
  int64_t bytes = bytes_of(dtype.bytes, shape.size(), shape.data());
  if (bytes < 0)
    refuse_header("a weight is too large");
  return bytes;
}

Header::Input read_input(const Node &node) {
  node.with_only({"name", "dtype", "shape"});
  Header::Input input{node["name"].text(), read_dtype(node["dtype"]), {}, {}};
  node["shape"].for_each([&](const Node &size) {
    input.shape.push_back(size.is_text() ? Header::kDynamic : size.number());
    input.size_names.push_back(size.is_text() ? size.text() : "");
  });
  check_rank(input.shape);
  return input;
}

std::vector<size_t> mark_updated(const Node &header, std::vector<Header::Input> &inputs) {
  std::map<std::string_view, Header::Input *> by_name;
  for (Header::Input &input : inputs)
    if (!by_name.emplace(input.name, &input).second)
      refuse_header("two inputs have the same name");
  if (!header.find("updated"))
    return {};
  return header["updated"].list([&](const Node &name) -> size_t {
    auto found = by_name.find(name.text());
    if (found == by_name.end() || std::exchange(found->second->is_updated, true))
      refuse_header("it updates an input twice, or one that it lacks");
    return found->second - inputs.data();
  });
}

bool is_key(const Header::Input &input) {
  return input.name == kKeyName && input.dtype->code == PIR_INT64 && input.shape.empty();
}

Header::Output read_output(const Node &node) {
  node.with_only({"name", "dtype", "rank", "squeezed"});
  std::optional<Node> squeezed = node.find("squeezed");
  return {node["name"].text(), read_dtype(node["dtype"]),
          static_cast<int32_t>(node["rank"].number(PIR_MAX_RANK)),
          squeezed ? squeezed->numbers() : std::vector<int64_t>()};
}

// Gives the part's offset, and moves `end` past it.
size_t append_part(size_t &end, size_t bytes) {
  size_t offset = end;
  if (__builtin_add_overflow(offset, bytes, &end))
    refuse_header("its sizes overflow");
  return offset;
}

Header::Weight read_weight(const Node &node, size_t &end) {
  node.with_only({"dtype", "shape"});
  Header::Weight weight{read_dtype(node["dtype"]), node["shape"].numbers(), 0, 0};
  weight.bytes = checked_bytes(*weight.dtype, weight.shape);
  weight.offset = append_part(end, round_up(weight.bytes, kAlignment));
  return weight;
}

Header::WeightUse read_use(const Node &node, const std::vector<Header::Weight> &weights) {
  int64_t last = static_cast<int64_t>(weights.size()) - 1;
  if (!node.is_record())
    return {static_cast<size_t>(node.number(last)), std::nullopt};
  node.with_only({"source", "panels", "width"});
  size_t source = node["source"].number(last), count = node["panels"].number(),
         width = node["width"].number();
  std::vector<int64_t> shape = weights[source].shape;
  if (shape.size() < 2 || !weights[source].bytes || !count || !width)
    refuse_header("it repacks a weight that has no panels");
  shape.front() = count;
  shape.back() = width;
  return {source, {{count, width, checked_bytes(*weights[source].dtype, shape)}}};
}

Header::Variant read_variant(const Node &node, const std::vector<Header::Weight> &weights,
                             size_t &code_end) {
  node.with_only({"cpu", "machine", "cpu_features", "code_bytes", "weights", "checks", "launches"});
  size_t code_bytes = node["code_bytes"].number();
  return {node["cpu"].text(),
          node["machine"].text(),
          node["cpu_features"].texts(),
          append_part(code_end, code_bytes),
          code_bytes,
          node["weights"].list([&](const Node &use) { return read_use(use, weights); }),
          node["checks"].texts(),
          node["launches"].list([](const Node &launch) {
            launch.with_only({"kernel", "layers"})["kernel"].text();
            return launch["layers"].texts();
          })};
}

bool is_architecture(const std::string &name) {
  return name.rfind("sm_", 0) == 0 && (name.size() == 5 || name.size() == 6) &&
         name.find_first_not_of("0123456789", 3) == name.npos;
}

Header::Gpu::Kernel read_kernel(const Node &node) {
  node.with_only({"name", "threads", "shared_bytes", "can_fail"});
  return {node["name"].text(), node["threads"].number(INT32_MAX),
          node["shared_bytes"].number(INT32_MAX), node["can_fail"].flag()};
}

Header::Gpu read_gpu(const Node &node, const std::vector<Header::Variant> &variants) {
  node.with_only({"kernels", "images", "on_cpu"});
  Header::Gpu gpu{node["kernels"].list(read_kernel), {}};
  // Only Python uses this part, and takes it as it is.
  node["on_cpu"].for_each([](const Node &op) {
    op.with_only({"op", "layers", "reason"});
    op["op"].text(), op["layers"].texts(), op["reason"].text();
  });
  if (variants.size() > 1)
    refuse_header("it has several variants, and is for a GPU");
  std::vector<std::string> images = node["images"].texts();
  if (images.empty())
    return gpu;
  bool are_distinct = std::set(images.begin(), images.end()).size() == images.size();
  if (images.size() < 2 || images.size() > variants[0].weights.size() || !are_distinct ||
      images.back() != "ptx" || !std::all_of(images.begin(), images.end() - 1, is_architecture))
    refuse_header("it does not hold the GPU code that it lists");
  for (auto name = images.begin(); name != images.end() - 1; ++name)
    gpu.architectures.push_back(std::stoi(name->substr(3)));
  return gpu;
}

} // namespace

std::string Header::Variant::message_of(size_t check) const {
  return check < checks.size() ? checks[check] : text("the model's code failed its check ", check);
}

std::string Header::Variant::place(size_t label) const {
  bool is_known = label < layers.size() && !layers[label].empty();
  return is_known ? text(" (in ", listed(layers[label]), ")") : "";
}

Header::Header(std::string_view text, uint32_t version, size_t code_bytes,
               std::optional<size_t> weight_bytes) {
  Json json = parse(text, version, code_bytes);
  Node header(json);
  header.with_only({"inputs", "outputs", "updated", "metadata", "source", "weights", "variants",
                    "rank", "ranks", "gpu"});

  inputs = header["inputs"].list(read_input);
  if ((takes_key = !inputs.empty() && is_key(inputs.back())))
    inputs.pop_back();
  updated = mark_updated(header, inputs);
  results = outputs = header["outputs"].list(read_output);
  header["metadata"].for_each_member(
      [&](const std::string &key, const Node &value) { metadata.emplace_back(key, value.text()); });
  if (std::optional<Node> source = header.find("source"))
    source->text();

  size_t weights_end = 0, code_end = 0;
  weights =
      header["weights"].list([&](const Node &node) { return read_weight(node, weights_end); });
  if (weight_bytes && weights_end != *weight_bytes)
    refuse_header("its weights do not add up to the ", with_commas(*weight_bytes),
                  " bytes in the file");
  variants = header["variants"].list(
      [&](const Node &node) { return read_variant(node, weights, code_end); });
  if (variants.empty() || code_end != code_bytes)
    refuse_header("its variants do not add up to the ", with_commas(code_bytes), " bytes of code");
  for (size_t i = 0; i < variants[0].weights.size(); ++i)
    if (const WeightUse &use = variants[0].weights[i]; use.repacked || use.source != i)
      refuse_header("its first variant does not read the first weights as they are");

  ranks = header.find("ranks") ? header["ranks"].number() : 1;
  if (int64_t rank = header.find("rank") ? header["rank"].number() : 0; rank >= ranks)
    refuse_header("there is no rank ", rank, " among ", ranks);
  if (header.find("gpu")) {
    gpu = read_gpu(header["gpu"], variants);
    for (size_t position : updated) {
      const Input &input = inputs[position];
      results.push_back({input.name, input.dtype, static_cast<int32_t>(input.shape.size()), {}});
    }
  }
}

std::string Header::upgraded(std::string_view text, uint32_t version, size_t code_bytes) {
  return parse(text, version, code_bytes).dump();
}

} // namespace pir
