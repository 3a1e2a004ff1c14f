"""What a kernel is: all that the graph half of the compiler tells the kernel half."""
