// The `dist` dialect: where the blocks of a tensor lie. Its ops come from the YAML in `dist/`.
#ifndef PIR_DIST_TD
#define PIR_DIST_TD

include "Dialects.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/TensorEncoding.td"

def Dist_Dialect : Pir_Dialect<"dist"> {
  let summary = "Tensors that are spread over a mesh of processes, and the collectives on them";
  let hasCanonicalizer = 0;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = "void registerAttributesAndInterfaces();";
}

class Dist_Op<string mnemonic, list<Trait> traits> : Pir_Op<Dist_Dialect, mnemonic, traits>;

class Dist_Attr<string name, string keyword, list<Trait> traits = []>
    : AttrDef<Dist_Dialect, name, traits> {
  let mnemonic = keyword;
  let genVerifyDecl = 1;
}

def Dist_ProcessMeshAttr : Dist_Attr<"ProcessMesh", "mesh"> {
  let summary = "ranks, laid out in row-major order on a grid with named axes";
  let description = [{ `#dist.mesh<[2, 2], [0, 1, 2, 3], ["dp", "mp"]>` }];
  let parameters = (ins
    ArrayRefParameter<"int64_t">:$shape,
    ArrayRefParameter<"int64_t">:$process_ids,
    ArrayRefParameter<"::mlir::StringAttr">:$dim_names);
  let assemblyFormat = "`<` `[` $shape `]` `,` `[` $process_ids `]` `,` `[` $dim_names `]` `>`";
}

def Dist_TensorDistAttr : Dist_Attr<"TensorDist", "tensor", [
    DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let summary = "how a tensor lies on a mesh";
  let description = [{
    `dims_mapping` gives, for each axis of the tensor, the axis of the mesh that splits it, or -1.
    Along the mesh's `partial_dims`, a `reduction` over the ranks is still to be done.

    As the encoding of a builtin tensor, which keeps its global shape, it makes a distributed one:
    `tensor<6x4xf32, #dist.tensor<#mesh, [0, -1], partial "sum" [1]>>`.
  }];
  let parameters = (ins
    "ProcessMeshAttr":$process_mesh,
    ArrayRefParameter<"int64_t">:$dims_mapping,
    OptionalParameter<"::mlir::StringAttr">:$reduction,
    OptionalArrayRefParameter<"int64_t">:$partial_dims);
  let assemblyFormat = [{
    `<` qualified($process_mesh) `,` custom<List>($dims_mapping)
    (`,` `partial` $reduction^ ` ` `[` $partial_dims `]`)? `>`
  }];
}

def Dist_OperationDistAttr : Dist_Attr<"OperationDist", "op"> {
  let summary = "the mesh that an op runs on, how it needs its tensors, and how it gives its own";
  let description = [{ `#dist.op<#mesh, [<#mesh, [0]>, <#mesh, [0]>] -> [<#mesh, [0]>]>` }];
  let parameters = (ins
    "ProcessMeshAttr":$process_mesh,
    ArrayRefParameter<"TensorDistAttr">:$operands,
    ArrayRefParameter<"TensorDistAttr">:$results);
  let assemblyFormat = [{
    `<` qualified($process_mesh) `,` custom<List>($operands) `->` custom<List>($results) `>`
  }];
}

def DistTypeInterface : TypeInterface<"DistTypeInterface"> {
  let cppNamespace = "::pir::dist";
  let description = [{
    A type whose values may be spread over a mesh. Builtin ranked tensors have it as an external
    model, so that every op accepts distributed ones. Those without a `dist` encoding are whole on
    every rank: their attributes are null, and they are their own local type.
  }];
  let methods = [
    InterfaceMethod<"How it lies on its mesh.", "TensorDistAttr", "getDistAttr">,
    InterfaceMethod<"The type of one rank's block.", "::mlir::Type", "getLocalType">,
  ];
  let extraClassDeclaration = [{
    ProcessMeshAttr getProcessMesh() const {
      return getDistAttr() ? getDistAttr().getProcessMesh() : nullptr;
    }
    ::llvm::ArrayRef<int64_t> getDimsMapping() const {
      return getDistAttr() ? getDistAttr().getDimsMapping() : ::llvm::ArrayRef<int64_t>();
    }
  }];
}

#endif
