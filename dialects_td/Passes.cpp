// Passes and pipelines written in Python, as entries of MLIR's own registry.
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

#include <deque>
#include <map>
#include <set>

using namespace mlir;

namespace {
// Python's reading of the text of some options, as in `pir.ir.native`. The next one overwrites it.
struct Reply {
  struct Option {
    const char *name, *type, *value;
  };
  const char *error, *pipeline;
  const Option *options;
  size_t count;
};

struct PythonPass;
using RunHook = bool (*)(Operation *, const char *options, PythonPass *);
using OptionsHook = const Reply *(*)(const char *options);
using ErrorHandler = function_ref<LogicalResult(const Twine &)>;

// Python parses options. MLIR gets a copy as strings, which it prints in pipelines and in --help.
template <class Option> class OptionCopies {
  struct Copy {
    std::string name, type, help;
    Option option;

    template <class Owner>
    Copy(Owner &owner, Reply::Option given)
        : name(given.name), type(given.type),
          help(*given.value ? std::string("Default: ") + given.value : "Default: none"),
          option(owner, name, llvm::cl::value_desc(type), llvm::cl::desc(help)) {}
  };
  std::deque<Copy> copies;

public:
  template <class Owner> OptionCopies(Owner &owner, const Reply &defaults) {
    for (Reply::Option each : ArrayRef(defaults.options, defaults.count))
      copies.emplace_back(owner, each);
    assign(defaults);
  }

  void assign(const Reply &reply) {
    for (auto [copy, each] : llvm::zip(copies, ArrayRef(reply.options, reply.count)))
      copy.option = std::string(each.value);
  }
};

// What the instances of a pass share.
struct Entry {
  std::string name, summary;
  OptionsHook parse;
  RunHook run;
  DialectRegistry *dialects;
  std::map<std::string, std::string> statistics = {
      {"num-ops-before", "Number of operations before the pass"},
      {"num-ops-after", "Number of operations after the pass"}};
  std::set<PythonPass *> instances = {};
};

struct PythonPass : OperationPass<> {
  Entry &entry;
  std::string options;
  OptionCopies<Option<std::string>> copies;
  std::map<StringRef, Statistic> counters;

  PythonPass(TypeID id, Entry &entry)
      : OperationPass(id), entry(entry), copies(*this, *entry.parse("")) {
    // MLIR adds up the statistics of a pass's instances by position.
    if (entry.instances.empty())
      for (auto &[name, description] : entry.statistics)
        addCounter(name.c_str(), description.c_str());
    else
      for (Statistic *each : (*entry.instances.begin())->getStatistics())
        addCounter(each->getName(), each->getDesc());
    entry.instances.insert(this);
  }
  ~PythonPass() override { entry.instances.erase(this); }

  StringRef getName() const override { return entry.name; }
  StringRef getArgument() const override { return entry.name; }
  StringRef getDescription() const override { return entry.summary; }

  std::unique_ptr<Pass> clonePass() const override {
    auto copy = std::make_unique<PythonPass>(getTypeID(), entry);
    copy->options = options;
    return copy;
  }

  LogicalResult initializeOptions(StringRef text, ErrorHandler fail) override {
    options = text;
    const Reply &reply = *entry.parse(options.c_str());
    if (reply.error)
      return fail(reply.error);
    copies.assign(reply);
    return success();
  }

  // A dialect cannot be loaded while passes run, and Python may build ops of any.
  void getDependentDialects(DialectRegistry &registry) const override {
    entry.dialects->appendTo(registry);
  }

  void runOnOperation() override {
    countOperations("num-ops-before");
    if (!entry.run(getOperation(), options.c_str(), this))
      return signalPassFailure();
    countOperations("num-ops-after");
  }

  void addCounter(const char *name, const char *description) {
    counters.try_emplace(name, this, name, description);
  }

  void countOperations(StringRef statistic) {
    uint64_t count = 0;
    detail::walk<ForwardIterator>(
        getOperation(), function_ref<void(Operation *)>([&](Operation *) { ++count; }),
        WalkOrder::PostOrder);
    counters.at(statistic) += count;
  }
};
} // namespace

extern "C" {
void pirRegisterPass(const char *name, const char *summary, OptionsHook parse, RunHook run,
                     DialectRegistry *dialects) {
  static TypeIDAllocator ids;
  auto *entry = new Entry{name, summary, parse, run, dialects}; // the registry never drops one
  registerPass([id = ids.allocate(), entry] { return std::make_unique<PythonPass>(id, *entry); });
}

// A statistic appears when it is first counted, in every instance of the pass.
void pirAddToStatistic(PythonPass *pass, const char *name, const char *description,
                       uint64_t amount) {
  auto [stored, isNew] = pass->entry.statistics.try_emplace(name, description);
  if (isNew)
    for (PythonPass *each : pass->entry.instances)
      each->addCounter(stored->first.c_str(), stored->second.c_str());
  pass->counters.at(name) += amount;
}

void pirRegisterPipeline(const char *name, const char *summary, OptionsHook parse) {
  auto build = [parse](OpPassManager &manager, StringRef options, ErrorHandler fail) {
    const Reply &reply = *parse(options.str().c_str());
    return reply.error ? fail(reply.error)
                       : parsePassPipeline(std::string(reply.pipeline), manager);
  };
  registerPassPipeline(name, summary, build, [parse](auto show) {
    detail::PassOptions options;
    OptionCopies<detail::PassOptions::Option<std::string>> copies(options, *parse(""));
    show(options);
  });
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
