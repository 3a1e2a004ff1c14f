// A real GPU.
#include <map>

#include "../error.h"
#include "cuda_context.h"
#include "driver.h"

namespace pir::gpu {
namespace {

constexpr int64_t kDefaultSharedBytes = 48 << 10; // a kernel must ask for more

cu::Pointer pointer(Address address) { return reinterpret_cast<cu::Pointer>(address); }

// The driver copies the arguments that these point to.
std::vector<void *> parameters_of(const Launch &launch) {
  std::vector<void *> parameters(launch.arguments.size());
  for (size_t i = 0; i < parameters.size(); ++i)
    parameters[i] = const_cast<int64_t *>(&launch.arguments[i]);
  return parameters;
}

class CudaDriver final : public Driver {
public:
  CudaDriver(const Header::Gpu &gpu, const std::vector<std::string_view> &images) {
    Current current(*this);
    cu::Stream stream = nullptr;
    cu_->cuStreamCreate(&stream, cu::kNonBlocking);
    stream_ = cu_->own(stream, cu_->cuStreamDestroy);
    load_best(gpu, images);
  }

  void *stream() const override { return stream_.get(); }

  Memory allocate(size_t bytes) override {
    cu::Pointer start = 0;
    cu::Status status = cu_->cuMemAlloc.unchecked(&start, bytes);
    if (status == cu::kOutOfMemory)
      refuse(PIR_ERROR_MEMORY, "out of memory: the GPU has no room for ", with_commas(bytes),
             " more bytes");
    cu_->check(cu_->cuMemAlloc.name, status);
    return {cu_->own(reinterpret_cast<Address>(start), cu_->cuMemFree), bytes};
  }

  void upload(Address to, const void *from, size_t bytes) override {
    if (bytes)
      cu_->cuMemcpyHtoDAsync(pointer(to), from, bytes, stream_.get());
  }

  void download(void *to, Address from, size_t bytes) override {
    if (bytes)
      cu_->cuMemcpyDtoHAsync(to, pointer(from), bytes, stream_.get());
    wait();
  }

  void run(const Step &step) override {
    if (auto *copy = std::get_if<Copy>(&step))
      return cu_->cuMemcpyDtoDAsync(pointer(copy->to), pointer(copy->from), copy->bytes,
                                    stream_.get());
    const Launch &launch = std::get<Launch>(step);
    const auto &[function, threads, shared_bytes] = kernels_[launch.kernel];
    cu_->cuLaunchKernel(function, launch.blocks, 1, 1, threads, 1, 1, shared_bytes, stream_.get(),
                        parameters_of(launch).data(), nullptr);
  }

  // Node by node, since any thread that waits for the whole GPU would spoil a capture.
  Graph make_graph(std::vector<Step> steps) override {
    cu::Graph graph = nullptr;
    cu_->cuGraphCreate(&graph, 0);
    auto owned_graph = cu_->own(graph, cu_->cuGraphDestroy);
    cu::Node last = nullptr;
    for (const Step &step : steps)
      last = add_node(graph, last, step);
    cu::Executable executable = nullptr;
    cu_->cuGraphInstantiateWithFlags(&executable, graph, 0);
    return [this, owned = cu_->own(executable, cu_->cuGraphExecDestroy)] {
      cu_->cuGraphLaunch(owned.get(), stream_.get());
    };
  }

  void wait() override { cu_->cuStreamSynchronize(stream_.get()); }
  void wait_for_all_streams() override { cu_->cuCtxSynchronize(); }

private:
  struct Kernel {
    cu::Function function;
    unsigned threads, shared_bytes;
  };

  void enter() override { cu_->enter(); }
  void leave() noexcept override { cu_->leave(); }

  // Machine code serves the later GPUs of its own generation, though the driver may still refuse
  // it, as a Jetson's does. The driver compiles the PTX for those, and for later generations.
  void load_best(const Header::Gpu &gpu, const std::vector<std::string_view> &images) {
    int own = 10 * cu_->attribute(cu::kCapabilityMajor) + cu_->attribute(cu::kCapabilityMinor);
    std::map<int, std::string_view, std::greater<>> newest_first;
    for (size_t i = 0; i < gpu.architectures.size(); ++i)
      newest_first[gpu.architectures[i]] = images[i];
    if (int oldest = newest_first.rbegin()->first; own < oldest)
      refuse(PIR_ERROR_UNSUPPORTED, "the model needs a GPU of sm_", oldest,
             " or later, but this is sm_", own);
    for (auto [architecture, image] : newest_first) {
      try {
        if (architecture / 10 == own / 10 && architecture <= own)
          return load(gpu, image);
      } catch (const PirError &error) {
        if (error.kind == PIR_ERROR_MEMORY)
          throw;
      }
    }
    load(gpu, images.back());
  }

  void load(const Header::Gpu &gpu, std::string_view image) {
    cu::Module module = nullptr;
    cu_->cuModuleLoadData(&module, std::string(image).c_str()); // PTX must end with a zero
    module_ = cu_->own(module, cu_->cuModuleUnload);
    kernels_.clear();
    for (const Header::Gpu::Kernel &kernel : gpu.kernels) {
      cu::Function function = nullptr;
      cu_->cuModuleGetFunction(&function, module, kernel.name.c_str());
      if (kernel.shared_bytes > kDefaultSharedBytes)
        cu_->cuFuncSetAttribute(function, cu::kMaxDynamicSharedBytes, kernel.shared_bytes);
      kernels_.push_back({function, unsigned(kernel.threads), unsigned(kernel.shared_bytes)});
    }
  }

  // `last` is null for the first node.
  cu::Node add_node(cu::Graph graph, cu::Node last, const Step &step) {
    cu::Node node = nullptr, *after = last ? &last : nullptr;
    size_t count = last ? 1 : 0;
    if (auto *copy = std::get_if<Copy>(&step)) {
      cu::CopyNode described{{}, {}, copy->bytes, 1, 1};
      described.from.type = described.to.type = cu::kDeviceMemory;
      described.from.device = pointer(copy->from);
      described.to.device = pointer(copy->to);
      cu_->cuGraphAddMemcpyNode(&node, graph, after, count, &described, cu_->handle());
      return node;
    }
    const Launch &launch = std::get<Launch>(step);
    const auto &[function, threads, shared_bytes] = kernels_[launch.kernel];
    std::vector<void *> parameters = parameters_of(launch);
    unsigned blocks = launch.blocks;
    cu::KernelNode described{
        function, {blocks, 1, 1}, {threads, 1, 1}, shared_bytes, parameters.data(), {}, {}, {}};
    cu_->cuGraphAddKernelNode(&node, graph, after, count, &described);
    return node;
  }

  std::shared_ptr<const cu::PrimaryContext> cu_ = std::make_shared<cu::PrimaryContext>();
  std::shared_ptr<cu::OpaqueStream> stream_;
  std::shared_ptr<cu::OpaqueModule> module_;
  std::vector<Kernel> kernels_;
};

} // namespace

std::shared_ptr<Driver> open_cuda(const Header::Gpu &gpu,
                                  const std::vector<std::string_view> &images) {
  return std::make_shared<CudaDriver>(gpu, images);
}

} // namespace pir::gpu
