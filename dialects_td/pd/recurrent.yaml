- op: rnn
  doc: >
    Layers of "LSTM", "GRU", "RNN_TANH" or "RNN_RELU" cells over x, which is [steps, batch, inputs].
    The list holds the input and hidden weights of each layer and direction, then their biases.
  args: >
    (Tensor x, Tensor[] pre_state, Tensor[] weight_list, Tensor sequence_length,
    Tensor dropout_state_in, float dropout_prob = 0.0, bool is_bidirec = false,
    int input_size = 10, int hidden_size = 100, int num_layers = 1, str mode = "RNN_TANH",
    int seed = 0, bool is_test = false)
  output: Tensor(out), Tensor(dropout_state_out), Tensor[](state){pre_state.size()}, Tensor(reserve)
  optional: sequence_length, dropout_state_in
  intermediate: dropout_state_out, reserve
  inplace: (dropout_state_in -> dropout_state_out)
  kernel: {data_type: x, dtypes: "float32, float64"}
  legacy: {x: Input, dropout_state_out: DropoutState}
