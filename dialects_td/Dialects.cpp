// The dialects, whose verification and canonicalisation are rules in Python.
#include "Dialects.h"
#include "Dist.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/InliningUtils.h"

#include "cinn.dialect-defs.inc"
#include "interfaces.defs.inc"
#include "pd.dialect-defs.inc"

using namespace mlir;

namespace {
bool (*verifyHook)(Operation *);
// `of` is "op", or "arg" or "res" for an attribute of a function's argument or result.
bool (*attributeHook)(Operation *, const char *name, const void *value, const char *of,
                      unsigned index);
// Builds replacements for the op's results before it, and erases nothing: that is the driver's job.
bool (*canonicalizeHook)(Operation *, void **replacements);

auto &families() {
  static std::vector<std::pair<StringRef, void (*)(Dialect &)>> all;
  return all;
}

LogicalResult verifyAttribute(Operation *op, NamedAttribute attribute, const char *of,
                              unsigned index = 0) {
  return success(attributeHook(op, attribute.getName().str().c_str(),
                               attribute.getValue().getAsOpaquePointer(), of, index));
}

// It has no ops. MLIR asks the dialect that an attribute's prefix names to verify the attribute.
struct PirDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PirDialect)

  explicit PirDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<PirDialect>()) {}

  static StringRef getDialectNamespace() { return "pir"; }

  LogicalResult verifyOperationAttribute(Operation *op, NamedAttribute attribute) override {
    return verifyAttribute(op, attribute, "op");
  }
  LogicalResult verifyRegionArgAttribute(Operation *op, unsigned, unsigned index,
                                         NamedAttribute attribute) override {
    return verifyAttribute(op, attribute, "arg", index);
  }
  LogicalResult verifyRegionResultAttribute(Operation *op, unsigned, unsigned index,
                                            NamedAttribute attribute) override {
    return verifyAttribute(op, attribute, "res", index);
  }
};

void addFamilies(Dialect &dialect) {
  dialect.getContext()->loadDialect<PirDialect>(); // which reading bytecode would not do
  for (auto [name, addOps] : families())
    if (name == dialect.getNamespace())
      addOps(dialect);
}

struct PythonPatterns : RewritePattern {
  const Dialect *dialect;

  explicit PythonPatterns(const Dialect *dialect)
      : RewritePattern(MatchAnyOpTypeTag(), 1, dialect->getContext()), dialect(dialect) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    SmallVector<void *> found(op->getNumResults());
    if (op->getDialect() != dialect || !canonicalizeHook(op, found.data()))
      return failure();
    rewriter.replaceOp(op, llvm::map_to_vector(found, Value::getFromOpaquePointer));
    return success();
  }
};

struct AlwaysInline : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};

// Users define these ops in Python, so C++ knows none of them.
struct CustomOpDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CustomOpDialect)

  explicit CustomOpDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<CustomOpDialect>()) {
    allowUnknownOperations();
    addInterfaces<AlwaysInline>();
  }

  static StringRef getDialectNamespace() { return "custom_op"; }
};
} // namespace

pir::Family::Family(StringRef dialect, void (*addOps)(Dialect &)) {
  families().emplace_back(dialect, addOps);
}

LogicalResult pir::verifyWithRule(Operation *op) { return success(verifyHook(op)); }

LogicalResult pir::verifyYieldsResults(Operation *op) {
  Operation &last = op->getRegion(0).front().back();
  if (last.getName().getStringRef() != "cinn.yield" ||
      !llvm::equal(last.getOperandTypes(), op->getResultTypes()))
    return op->emitOpError("must end in a 'cinn.yield' of its result types");
  return success();
}

void pir::pd::PdDialect::initialize() {
  addFamilies(*this);
  addInterfaces<AlwaysInline>();
}
void pir::cinn::CinnDialect::initialize() {
  addFamilies(*this);
  addInterfaces<AlwaysInline>();
}
void pir::dist::DistDialect::initialize() {
  addFamilies(*this);
  addInterfaces<AlwaysInline>();
  registerAttributesAndInterfaces();
}

LogicalResult pir::dist::DistDialect::verifyOperationAttribute(Operation *op,
                                                               NamedAttribute attribute) {
  return verifyAttribute(op, attribute, "op");
}
LogicalResult pir::dist::DistDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                               unsigned index,
                                                               NamedAttribute attribute) {
  return verifyAttribute(op, attribute, "arg", index);
}
LogicalResult pir::dist::DistDialect::verifyRegionResultAttribute(Operation *op, unsigned,
                                                                  unsigned index,
                                                                  NamedAttribute attribute) {
  return verifyAttribute(op, attribute, "res", index);
}

void pir::pd::PdDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  patterns.add<PythonPatterns>(this);
}
void pir::cinn::CinnDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  patterns.add<PythonPatterns>(this);
}

extern "C" void pirRegisterDialects(DialectRegistry *registry, decltype(verifyHook) verify,
                                    decltype(attributeHook) verifyAttribute,
                                    decltype(canonicalizeHook) canonicalize) {
  registry->insert<pir::pd::PdDialect, pir::cinn::CinnDialect, pir::dist::DistDialect,
                   CustomOpDialect, PirDialect>();
  verifyHook = verify;
  attributeHook = verifyAttribute;
  canonicalizeHook = canonicalize;
}
