"""The half of the compiler that decides how each kernel is computed."""
