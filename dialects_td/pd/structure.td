include "Dialects.td"

def Pd_ParameterOp : Pd_Op<"parameter", [Pure]>, VerifiedInPython {
  let description = "A weight. Its elements stay outside the IR, under this name.";
  let arguments = (ins StrAttr:$parameter_name);
  let results = (outs StaticShapeTensorOf<[Pir_Element]>:$out);
  let assemblyFormat = "$parameter_name attr-dict `:` type($out)";
}
