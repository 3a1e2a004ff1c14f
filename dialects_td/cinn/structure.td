include "Dialects.td"

class Cinn_RegionOp<string mnemonic> : Cinn_Op<mnemonic, [
    RecursiveMemoryEffects, NoRegionArguments, SingleBlock, NativeOpTrait<"YieldsResults">]>,
    VerifiedInPython {
  let results = (outs Variadic<AnyTypeOf<[Pir_Tensor, Index]>>:$outs);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "attr-dict-with-keyword (`->` type($outs)^)? $body";
}

def Cinn_GroupOp : Cinn_RegionOp<"group"> {
  let description = "A stretch of primitives on one backend, within which fusion is free.";
}

def Cinn_FusionOp : Cinn_RegionOp<"fusion"> {
  let description = "Primitives that become one kernel. Only what they yield reaches memory.";
}

def Cinn_YieldOp : Cinn_Op<"yield", [Pure, Terminator, ParentOneOf<["GroupOp", "FusionOp"]>]>,
    VerifiedInPython {
  let description = "Gives the results of a group or fusion.";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
