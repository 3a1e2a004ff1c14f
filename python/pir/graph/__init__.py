"""The half of the compiler that decides what each kernel computes."""
