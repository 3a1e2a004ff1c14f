#include "device.h"

#include "../error.h"

namespace pir::gpu {
namespace {

const int64_t kNoFailure = 0;

// Those that the code reads. The images of the kernels come after them.
size_t weight_count(const Header &header) {
  return header.variants[0].weights.size() - header.gpu->image_count();
}

std::shared_ptr<Driver> open_driver(const File &file, const Library &library) {
  const Header &header = file.header();
  std::vector<std::string_view> images;
  for (size_t i = weight_count(header); i < header.variants[0].weights.size(); ++i)
    images.emplace_back(file.weight(i), header.weights[i].bytes);
  return images.empty() ? open_emulator(*header.gpu, library) : open_cuda(*header.gpu, images);
}

} // namespace

Device::Device(const File &file, const Engine &engine, size_t memory_limit)
    : header(file.header()), driver(open_driver(file, engine.library)),
      arena(*driver, memory_limit), pool(driver, header.results.size()) {
  Driver::Current current(*driver);
  size_t count = weight_count(header), bytes = block_bytes(sizeof kNoFailure);
  for (size_t i = 0; i < count; ++i)
    bytes += block_bytes(header.weights[i].bytes);
  constants = driver->allocate(bytes);

  Address next = constants.address();
  auto upload = [&](const void *data, size_t size) {
    driver->upload(next, data, size);
    return std::exchange(next, next + block_bytes(size));
  };
  failure = upload(&kNoFailure, sizeof kNoFailure);
  for (size_t i = 0; i < count; ++i)
    weights.push_back(upload(file.weight(i), header.weights[i].bytes));
  driver->wait();
}

void Device::finish(bool can_fail) {
  if (!can_fail)
    return driver->wait();
  int64_t report = kNoFailure;
  driver->download(&report, failure, sizeof report);
  if (report == kNoFailure)
    return;
  driver->upload(failure, &kNoFailure, sizeof kNoFailure);
  int64_t check = report % (int64_t{1} << PIR_FAILURE_CHECK_BITS) - 1;
  const Header::Variant &variant = header.variants[0];
  refuse(PIR_ERROR_RUN, variant.message_of(check), variant.place(report >> PIR_FAILURE_CHECK_BITS));
}

} // namespace pir::gpu
