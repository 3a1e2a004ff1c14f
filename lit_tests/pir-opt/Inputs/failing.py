import pir


@pir.function_pass
def fail_if(function, *, name=""):
    if any(op.name == name for op in function.ops()):
        raise pir.Error(f"found a {name}")
