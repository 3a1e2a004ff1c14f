# Random numbers are a pure function of a key, which is an int64 of rank 0.

- op: threefry
  doc: >
    The Threefry-2x32 hash, in 20 rounds, of each counter y under the key x. All are int64, with the
    first of two words in the low half. The result serves as 64 random bits, or as another key.
  args: (Tensor x, Tensor y)

- op: new_key
  doc: >
    A key that differs each time the op runs. The pass `cinn-thread-keys` replaces it by one that
    is computed from the key of the call.
  args: ()
  traits: RandomTrait
