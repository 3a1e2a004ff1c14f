// The attributes and the type interface of `dist`, and what Python calls to reach them.
#include "Dist.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pir::dist;
using EmitError = function_ref<InFlightDiagnostic()>;

// A list in brackets which, unlike those of declarative formats, may be empty.
template <class T> static ParseResult parseList(AsmParser &parser, SmallVector<T> &items) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&]() -> ParseResult {
    FailureOr<T> item = FieldParser<T>::parse(parser);
    if (succeeded(item))
      items.push_back(*item);
    return success(succeeded(item));
  });
}

template <class T> static void printList(AsmPrinter &printer, ArrayRef<T> items) {
  printer << '[';
  llvm::interleaveComma(items, printer, [&](T item) { printer.printStrippedAttrOrType(item); });
  printer << ']';
}

#include "dist.dialect-defs.inc"
#include "dist.type-interface-defs.inc"
#define GET_ATTRDEF_CLASSES
#include "dist.attrdef-defs.inc"

LogicalResult ProcessMeshAttr::verify(EmitError emitError, ArrayRef<int64_t> shape,
                                      ArrayRef<int64_t> ids, ArrayRef<StringAttr> names) {
  constexpr int64_t kMaxRanks = 1 << 20, kMaxAxes = 8; // as in `pir.graph.dist.mesh`
  if (shape.size() > kMaxAxes)
    return emitError() << "a mesh has at most " << kMaxAxes << " axes";
  int64_t count = 1;
  for (int64_t size : shape)
    if (size < 1 || size > kMaxRanks || (count *= size) > kMaxRanks)
      return emitError() << "a mesh needs positive sizes, and at most " << kMaxRanks << " ranks";
  if (count != static_cast<int64_t>(ids.size()))
    return emitError() << "a mesh of shape [" << shape << "] needs " << count
                       << " process ids, not " << ids.size();
  DenseSet<int64_t> seen;
  for (int64_t id : ids) {
    if (id < 0 || id >= kMaxRanks)
      return emitError() << "the process id " << id << " is not in [0, " << kMaxRanks << ")";
    if (!seen.insert(id).second)
      return emitError() << "the process id " << id << " is in the mesh twice";
  }
  if (names.size() != shape.size() ||
      DenseSet<StringAttr>(names.begin(), names.end()).size() != shape.size())
    return emitError() << "a mesh needs a distinct name for each of its " << shape.size()
                       << " axes";
  return success();
}

LogicalResult TensorDistAttr::verify(EmitError emitError, ProcessMeshAttr mesh,
                                     ArrayRef<int64_t> mapping, StringAttr reduction,
                                     ArrayRef<int64_t> partial) {
  SmallVector<int64_t> used(partial);
  llvm::copy_if(mapping, std::back_inserter(used), [](int64_t axis) { return axis != -1; });
  for (int64_t axis : used) {
    if (axis < 0 || axis >= static_cast<int64_t>(mesh.getShape().size()))
      return emitError() << "a mesh of shape [" << mesh.getShape() << "] has no axis " << axis;
    if (llvm::count(used, axis) > 1)
      return emitError() << "axis " << axis << " of the mesh is used twice";
  }
  if (!reduction != partial.empty() || !llvm::is_sorted(partial))
    return emitError() << "a partial tensor needs a reduction, and axes of the mesh in order";
  static const StringRef reductions[] = {"sum", "max", "min", "prod", "avg", "any", "all"};
  if (reduction && !llvm::is_contained(reductions, reduction.getValue()))
    return emitError() << "unknown reduction " << reduction << "; there are "
                       << ArrayRef(reductions);
  return success();
}

LogicalResult TensorDistAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                                             EmitError emitError) const {
  if (shape.size() == getDimsMapping().size())
    return success();
  return emitError() << "a tensor of rank " << shape.size() << " cannot have the dims_mapping ["
                     << getDimsMapping() << "]";
}

LogicalResult OperationDistAttr::verify(EmitError emitError, ProcessMeshAttr mesh,
                                        ArrayRef<TensorDistAttr> operands,
                                        ArrayRef<TensorDistAttr> results) {
  for (TensorDistAttr each : llvm::concat<const TensorDistAttr>(operands, results))
    if (each.getProcessMesh() != mesh)
      return emitError() << "an op's operands and results must lie on its own mesh";
  return success();
}

namespace {
struct DistTensor : DistTypeInterface::ExternalModel<DistTensor, RankedTensorType> {
  TensorDistAttr getDistAttr(Type type) const {
    return dyn_cast_or_null<TensorDistAttr>(cast<RankedTensorType>(type).getEncoding());
  }

  // Every block has the same size: the last ones are padded where the split is uneven.
  Type getLocalType(Type type) const {
    TensorDistAttr dist = getDistAttr(type);
    if (!dist)
      return type;
    auto tensor = cast<RankedTensorType>(type);
    SmallVector<int64_t> shape(tensor.getShape());
    for (auto [size, axis] : llvm::zip(shape, dist.getDimsMapping()))
      if (axis >= 0 && ShapedType::isStatic(size))
        size = llvm::divideCeil(size, dist.getProcessMesh().getShape()[axis]);
    return RankedTensorType::get(shape, tensor.getElementType());
  }
};

// A mesh may list thousands of ranks, so it is printed once.
struct MeshAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &name) const override {
    if (!isa<ProcessMeshAttr>(attribute))
      return AliasResult::NoAlias;
    name << "mesh";
    return AliasResult::FinalAlias;
  }
};

template <class T> SmallVector<T> items(Attribute array) {
  return llvm::to_vector(cast<ArrayAttr>(array).getAsRange<T>());
}

template <class T> ArrayAttr array(MLIRContext *context, ArrayRef<T> items) {
  return ArrayAttr::get(context, SmallVector<Attribute>(items.begin(), items.end()));
}

ArrayRef<int64_t> integers(Attribute array) { return cast<DenseI64ArrayAttr>(array); }
} // namespace

void DistDialect::registerAttributesAndInterfaces() {
  addAttributes<ProcessMeshAttr, TensorDistAttr, OperationDistAttr>();
  addInterfaces<MeshAliases>();
  RankedTensorType::attachInterface<DistTensor>(*getContext());
}

// To Python, an attribute is its mnemonic and its parameters, in an array of builtin attributes.
extern "C" {
const void *pirDistAttributeFromParts(const void *pointer) {
  auto parts = cast<ArrayAttr>(Attribute::getFromOpaquePointer(pointer));
  MLIRContext *context = parts.getContext();
  auto mnemonic = cast<StringAttr>(parts[0]);
  if (mnemonic == ProcessMeshAttr::getMnemonic())
    return ProcessMeshAttr::get(context, integers(parts[1]), integers(parts[2]),
                                items<StringAttr>(parts[3]))
        .getAsOpaquePointer();
  auto mesh = cast<ProcessMeshAttr>(parts[1]);
  if (mnemonic == TensorDistAttr::getMnemonic())
    return TensorDistAttr::get(context, mesh, integers(parts[2]), dyn_cast<StringAttr>(parts[3]),
                               integers(parts[4]))
        .getAsOpaquePointer();
  return OperationDistAttr::get(context, mesh, items<TensorDistAttr>(parts[2]),
                                items<TensorDistAttr>(parts[3]))
      .getAsOpaquePointer();
}

// Null for the attribute of another dialect.
const void *pirDistAttributeParts(const void *pointer) {
  auto attribute = Attribute::getFromOpaquePointer(pointer);
  MLIRContext *context = attribute.getContext();
  Builder b(context);
  auto parts = [&](auto each, auto... parameters) {
    return b.getArrayAttr({b.getStringAttr(each.getMnemonic()), parameters...});
  };
  return TypeSwitch<Attribute, ArrayAttr>(attribute)
      .Case([&](ProcessMeshAttr mesh) {
        return parts(mesh, b.getDenseI64ArrayAttr(mesh.getShape()),
                     b.getI64TensorAttr(mesh.getProcessIds()), array(context, mesh.getDimNames()));
      })
      .Case([&](TensorDistAttr dist) {
        Attribute reduction = dist.getReduction();
        return parts(dist, dist.getProcessMesh(), b.getDenseI64ArrayAttr(dist.getDimsMapping()),
                     reduction ? reduction : b.getUnitAttr(),
                     b.getDenseI64ArrayAttr(dist.getPartialDims()));
      })
      .Case([&](OperationDistAttr op) {
        return parts(op, op.getProcessMesh(), array(context, op.getOperands()),
                     array(context, op.getResults()));
      })
      .Default([](Attribute) { return nullptr; })
      .getAsOpaquePointer();
}

const void *pirDistAttr(const void *pointer) {
  auto type = dyn_cast<DistTypeInterface>(Type::getFromOpaquePointer(pointer));
  return type ? type.getDistAttr().getAsOpaquePointer() : nullptr;
}

const void *pirDistLocalType(const void *pointer) {
  auto type = dyn_cast<DistTypeInterface>(Type::getFromOpaquePointer(pointer));
  return type ? type.getLocalType().getAsOpaquePointer() : pointer;
}

void pirEmitRemark(Operation *op, const char *message) { emitRemark(op->getLoc(), message); }
}
