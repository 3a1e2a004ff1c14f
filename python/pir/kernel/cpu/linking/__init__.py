"""Links object files into a shared library, with no system linker and for any of our machines.

The job is small, because all objects come from our own LLVM, and the library depends on no other.
"""

from pir.kernel.cpu.linking.linker import link

__all__ = ["link"]
