"""What a kernel is. The two halves of the compiler share nothing else but `pir.ir`."""
