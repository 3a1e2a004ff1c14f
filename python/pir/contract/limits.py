"""The numbers on which the passes that plan kernels and the schedulers must agree."""

MAX_DEPTH = 64  # of a chain of ops in one fusion, through which the scheduler recurses
MAX_PARTS = 16  # of a concat. Each gets loops of its own, and LLVM is slow on large functions
CHEAP = 4  # work of up to so many instructions may be repeated to save a trip through memory
COSTLY = 20  # the instructions of a division or an elementary function
LONG_DEPTH = 4096  # of a matrix product; beyond it, adding one by one drifts
THIN = 4  # rows, columns or steps of a product, up to which a GPU's tile would be mostly padding
NIBBLES = 8  # weights of 4 bits in an int32
GROUP = 32  # neighbouring weights of a column that share a scale
SOFTMAX_FLOOR = -64  # for the exponents of a softmax, of which the largest is 0
