"""A Llama-family model as one program, which reads tokens into its cache and draws the next."""

import json
from pathlib import Path

import ml_dtypes  # noqa: F401 (gives NumPy bfloat16)
import numpy as np
from safetensors.numpy import load_file

import pir
from pir import ops
from pir.dist import ProcessMesh, Shard

TOP_K, CHUNK = 64, 256  # a long prompt goes in chunks, which bounds the memory for its scores
# Rows first, then columns: each group of products ends in one sum over the ranks.
ATTENTION_SPLITS = {"q_proj": 0, "k_proj": 0, "v_proj": 0, "o_proj": 1}
MLP_SPLITS = {"gate_proj": 0, "up_proj": 0, "down_proj": 1}


def folder_of(model):
    """`model` is a folder, or a name on Hugging Face."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, allow_patterns=["*.json", "*.jinja", "*.safetensors"]))


def read_model(folder):
    arrays = {n: x for path in folder.glob("*.safetensors") for n, x in load_file(path).items()}
    if not arrays:
        raise pir.Error(f"{folder} has no .safetensors file")
    return json.loads((folder / "config.json").read_text()), arrays


def rotary_frequencies(config, depth):
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    theta = rope.get("rope_theta", config.get("rope_theta", 10_000))
    frequencies = 1 / theta ** (np.arange(0, depth, 2) / depth)
    if (kind := rope.get("rope_type", rope.get("type", "default"))) == "llama3":
        turns = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        frequencies *= kept + (1 - kept) / rope["factor"]
    elif kind != "default":
        raise pir.Error(f"the rotary scaling '{kind}' is not supported")
    return np.tile(frequencies, 2).astype(np.float32)


def sample(logits, temperature, top_p):
    def draw():
        best, tokens = ops.topk(logits, min(TOP_K, logits.shape[0]))
        chances = ops.softmax(best / temperature)
        is_kept = ops.cumsum(chances, 0) - chances <= top_p
        return tokens[ops.multinomial(chances * is_kept, 1)][0]

    return pir.cond(temperature > 0, draw, lambda: ops.argmax(logits, 0))


def build(config, weights, cache):
    """`config` and `weights` are as Hugging Face stores them."""
    (groups, _, depth), heads = cache.shape, config["num_attention_heads"]

    def weight(name):
        return pir.parameter(name, weights[name]).astype("float32")

    def linear(x, name):
        y = x @ weight(f"{name}.weight").T
        return y + weight(f"{name}.bias") if f"{name}.bias" in weights else y

    def norm(x, name):
        return ops.rms_norm(x, weight(f"{name}.weight"), [x.shape[-1]], config["rms_norm_eps"])

    def attention(x, name, cache, positions):
        count, end = x.shape[0], positions[-1] + 1
        angles = positions.astype("float32")[:, None] * rotary_frequencies(config, depth)

        def by_head(part, number):
            return linear(x, f"{name}.{part}").reshape(count, number, depth).transpose(1, 0, 2)

        def rotated(y):
            turned = ops.concat([-y[..., depth // 2 :], y[..., : depth // 2]], -1)
            return y * ops.cos(angles) + turned * ops.sin(angles)

        places = ops.expand(positions[None, :, None], [groups, count, depth])
        new = rotated(by_head("k_proj", groups)), by_head("v_proj", groups)
        pairs = zip(cache, new, strict=True)
        cache = [ops.put_along_axis(old, places, y.astype(old.dtype), 1) for old, y in pairs]
        keys, values = (each[:, :end].astype("float32") for each in cache)
        # The heads that share keys are rows of one product, which so reads the cache once.
        rows, length = heads // groups * count, keys.shape[1]
        queries = (rotated(by_head("q_proj", heads)) * depth**-0.5).reshape(groups, rows, depth)
        latest = ops.expand(positions, [heads // groups, count]).reshape(rows, 1)
        is_seen = ops.arange(0, length, 1, "int64") <= latest
        mixed = ops.softmax(ops.where(is_seen, queries @ keys.mT, -np.inf)) @ values
        mixed = mixed.reshape(heads, count, depth).transpose(1, 0, 2)
        return linear(mixed.reshape(count, heads * depth), f"{name}.o_proj"), cache

    def step(tokens, positions, temperature, top_p, cache):
        x = weight("model.embed_tokens.weight")[tokens]
        for number in range(len(cache)):
            name = f"model.layers.{number}"
            y = norm(x, f"{name}.input_layernorm")
            y, cache[number] = attention(y, f"{name}.self_attn", cache[number], positions)
            y = norm(x := x + y, f"{name}.post_attention_layernorm")
            y = ops.silu(linear(y, f"{name}.mlp.gate_proj")) * linear(y, f"{name}.mlp.up_proj")
            x = x + linear(y, f"{name}.mlp.down_proj")
        head = "lm_head" if "lm_head.weight" in weights else "model.embed_tokens"
        logits = linear(norm(x[-1:], "model.norm"), head)[0]
        return {"token": sample(logits, temperature, top_p), "logits": logits, "new_cache": cache}

    row, number = pir.Input(["count"], "int64"), pir.Input([])
    cache = [[cache, cache]] * config["num_hidden_layers"]
    return pir.trace(step, tokens=row, positions=row, temperature=number, top_p=number, cache=cache)


def tensor_parallel(program, ranks, splits_attention):
    """Each rank has a part of each MLP and, if the heads divide evenly, its own heads' cache."""
    splits = MLP_SPLITS | (ATTENTION_SPLITS if splits_attention else {})
    placements = {
        name: [Shard(splits[part])]
        for name in program.weights
        if name.endswith(".weight") and (part := name.split(".")[-2]) in splits
    }
    names = [*program.main.inputs, *program.main.outputs]
    local = [name for name in names if "cache." in name and splits_attention]
    placements |= {name: [Shard(0)] for name in local}
    return pir.dist.shard(program, ProcessMesh(list(range(ranks))), placements, local=local)


class Llama:
    def __init__(self, config, arrays, context, ranks=1, **options):
        """The cache has room for `context` tokens. The `options` are those of `pir.compile`."""
        kind, window = config.get("model_type"), config.get("sliding_window") or context
        if kind not in ("llama", "mistral", "qwen2") or config["hidden_act"] != "silu":
            raise pir.Error(f"models of the type '{kind}' are not supported")
        if config.get("use_sliding_window", True) and window < context:
            raise pir.Error(f"the context must fit the model's window of {window} tokens")
        heads = config["num_attention_heads"]
        groups = config.get("num_key_value_heads") or heads
        depth = config.get("head_dim") or config["hidden_size"] // heads
        is_exact = {options.get("weights"), options.get("precision")} <= {None, "float32"}
        cache = pir.Input([groups, context, depth], "float32" if is_exact else "float16")
        program = build(config, arrays, cache)
        if ranks > 1:
            program = tensor_parallel(program, ranks, groups % ranks == 0)
        self.step = pir.compile(program, updates={"cache": "new_cache"}, **options)
        self.cache = [np.zeros(spec.shape, spec.dtype) for spec in self.step.inputs[4:]]
        self.context, self.seen = context, []  # the tokens whose keys and values are in the cache

    def generate(self, prompt, temperature=0.0, top_p=1.0):
        """Yields tokens until the cache is full. It reads only what earlier calls have not."""
        if not 0 < len(prompt) <= self.context:
            raise pir.Error(f"a prompt needs 1 to {self.context} tokens, not {len(prompt)}")
        shared = 0
        while shared < min(len(self.seen), len(prompt) - 1) and self.seen[shared] == prompt[shared]:
            shared += 1
        del self.seen[shared:]
        pending, settings = list(prompt[shared:]), np.float32([temperature, top_p])
        while len(self.seen) < self.context:
            chunk, pending = pending[:CHUNK], pending[CHUNK:]
            positions = len(self.seen) + np.arange(len(chunk))
            token, self.logits = self.step(np.int64(chunk), positions, *settings, *self.cache)
            self.seen += chunk
            if not pending:
                pending = [int(token)]
                yield int(token)
