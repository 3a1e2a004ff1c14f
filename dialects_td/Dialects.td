// What the ops of every dialect are made of. The ops themselves come from the YAML in each
// dialect's folder; the few that it cannot describe are in that folder's `structure.td`.
#ifndef PIR_DIALECTS_TD
#define PIR_DIALECTS_TD

include "mlir/IR/BuiltinAttributes.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Pir_Dialect<string dialect> : Dialect {
  let name = dialect;
  let cppNamespace = "::pir::" # dialect;
  let hasCanonicalizer = 1;
}

def Pd_Dialect : Pir_Dialect<"pd"> {
  let summary = "Paddle's operators, with value semantics";
}

def Cinn_Dialect : Pir_Dialect<"cinn"> {
  let summary = "The primitives that every `pd` op decomposes into, and their fusions";
}

def Pir_Element
    : AnyTypeOf<[F16, BF16, F32, F64, UI8, I8, I16, I32, I64, I1, Complex<F32>, Complex<F64>]>;
def Pir_Tensor : RankedTensorOf<[Pir_Element]>;
def Pir_DataTypeAttr : TypeAttrOf<Pir_Element>;

def ForwardOnlyTrait : NativeOpTrait<"ForwardOnly"> { let cppNamespace = "::pir"; }

def InferSymbolicShapeInterface : OpInterface<"InferSymbolicShapeInterface"> {
  let cppNamespace = "::pir";
  let description = [{
    An op whose result types follow from its operands by a rule in Python. The same rule serves
    builders, the shape analysis and this verifier.
  }];
  let verify = [{ return ::pir::verifyWithRule($_op); }];
}

// Ops are only built from Python, and C++ builders would double the time to compile them.
class Pir_Op<Dialect dialect, string mnemonic, list<Trait> traits> : Op<dialect, mnemonic, traits> {
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), [{ llvm_unreachable("built from Python"); }]>];
}

// For an op that has no shape rule, but whose attributes Python still checks.
class VerifiedInPython {
  bit hasVerifier = 1;
  code extraClassDefinition =
      "::llvm::LogicalResult $cppClass::verify() { return ::pir::verifyWithRule(*this); }";
}

class Pd_Op<string mnemonic, list<Trait> traits> : Pir_Op<Pd_Dialect, mnemonic, traits>;
class Cinn_Op<string mnemonic, list<Trait> traits> : Pir_Op<Cinn_Dialect, mnemonic, traits>;

#endif
