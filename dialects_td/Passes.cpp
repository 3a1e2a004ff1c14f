// Passes and pipelines written in Python, as entries of MLIR's own registry.
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;

namespace {
using RunHook = bool (*)(Operation *, const char *options);
// Parses options. Gives a pipeline's text, or else an error message after a '!'.
using OptionsHook = const char *(*)(const char *options);
using ErrorHandler = function_ref<LogicalResult(const Twine &)>;

struct Entry {
  std::string name, summary;
  OptionsHook parse;
  RunHook run = nullptr;
  DialectRegistry *dialects = nullptr;

  FailureOr<StringRef> withOptions(StringRef options, ErrorHandler fail) const {
    StringRef reply = parse(options.str().c_str());
    if (reply.consume_front("!"))
      return fail(reply);
    return reply;
  }
};

struct PythonPass : OperationPass<> {
  Entry entry;
  std::string options;

  PythonPass(TypeID id, Entry entry) : OperationPass(id), entry(std::move(entry)) {}

  StringRef getName() const override { return entry.name; }
  StringRef getArgument() const override { return entry.name; }
  StringRef getDescription() const override { return entry.summary; }
  std::unique_ptr<Pass> clonePass() const override { return std::make_unique<PythonPass>(*this); }

  LogicalResult initializeOptions(StringRef text, ErrorHandler fail) override {
    options = text;
    return entry.withOptions(text, fail);
  }

  // A dialect cannot be loaded while passes run, and Python may build ops of any.
  void getDependentDialects(DialectRegistry &registry) const override {
    entry.dialects->appendTo(registry);
  }

  void runOnOperation() override {
    if (!entry.run(getOperation(), options.c_str()))
      signalPassFailure();
  }
};
} // namespace

extern "C" {
void pirRegisterPass(const char *name, const char *summary, OptionsHook parse, RunHook run,
                     DialectRegistry *dialects) {
  static TypeIDAllocator ids;
  registerPass([id = ids.allocate(), entry = Entry{name, summary, parse, run, dialects}] {
    return std::make_unique<PythonPass>(id, entry);
  });
}

void pirRegisterPipeline(const char *name, const char *summary, OptionsHook parse) {
  auto build = [entry = Entry{name, summary, parse}](
                   OpPassManager &manager, StringRef options, ErrorHandler fail) {
    FailureOr<StringRef> text = entry.withOptions(options, fail);
    return failed(text) ? failure() : parsePassPipeline(text->str(), manager);
  };
  registerPassPipeline(name, summary, build, [](auto show) { show(detail::PassOptions()); });
}

bool pirIsPassName(const char *name) {
  return PassInfo::lookup(name) || PassPipelineInfo::lookup(name);
}

int pirOptMain(int argc, char **argv, DialectRegistry *registry) {
  // For gpu-module-to-binary. The bindings give these only to the contexts that Python makes.
  registerBuiltinDialectTranslation(*registry);
  registerGPUDialectTranslation(*registry);
  registerLLVMDialectTranslation(*registry);
  registerNVVMDialectTranslation(*registry);
  bool has_failed = failed(MlirOptMain(argc, argv, "PIR optimizer driver\n", *registry));
  // LLVM would report this at exit, but the caller leaves without running destructors.
  llvm::outs().flush();
  if (std::error_code cause = llvm::outs().error()) {
    llvm::errs() << "pir-opt: error: cannot write to standard output: " << cause.message() << "\n";
    return 1;
  }
  return has_failed;
}
}
