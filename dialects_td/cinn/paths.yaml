# Opaque ops that follow paths through the steps of a sequence.

- op: viterbi
  doc: >
    The score and the tags of the best path through each of [batch, steps, tags] potentials, where
    going from tag i to tag j adds transitions[i, j]. Of equal tags the first wins. A path is 0
    from its length on, and its score counts at least one step.
  args: (Tensor potentials, Tensor transitions, Tensor lengths)
  output: Tensor(scores), Tensor(path)

- op: backtrack
  doc: >
    For each beam of the last step, the beam that it descends from at every step. The parents,
    [steps, batch, beams], name beams of the step before, and are checked.
  args: (Tensor parents)
