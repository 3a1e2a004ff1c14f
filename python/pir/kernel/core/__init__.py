"""What the schedulers of all targets share: a kernel as a graph, and code for its elements."""
