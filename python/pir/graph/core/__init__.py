"""What dialects and passes share: ops, tensors, evaluators, analysis, patterns, autodiff."""
