- op: viterbi_decode
  doc: >
    The score and the tags of the best path through each of [batch, steps, tags] potentials. Paths
    are padded with 0 to the longest. With include_bos_eos_tag, the last row of the transitions
    scores a path's first tag, and the row before it the last tag.
  args: (Tensor potentials, Tensor transition_params, Tensor lengths, bool include_bos_eos_tag = true)
  output: Tensor(scores), Tensor(path)
  traits: ForwardOnlyTrait
  kernel: {data_type: potentials, dtypes: "float32, float64"}
  legacy: {potentials: Input, transition_params: Transition, lengths: Length}

- op: gather_tree
  doc: The whole sequences of a beam search, from its [steps, batch, beams] ids and their parents.
  args: (Tensor ids, Tensor parents)
  kernel: {data_type: ids, dtypes: "int32, int64"}
