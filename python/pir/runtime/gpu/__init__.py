"""Python's side of a model for a GPU. `native/gpu/` does the work."""
