"""Checks `examples/chat` on a small random model. As a script, it does so on all MPI ranks."""

import itertools
import runpy
from pathlib import Path

import numpy as np

Llama = runpy.run_path(str(Path(__file__).parents[3] / "examples/chat/llama.py"))["Llama"]
WIDTH, HEADS, GROUPS, DEPTH, WORDS = 32, 4, 2, 8, 70
CONFIG = {
    "model_type": "llama",
    "hidden_act": "silu",
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_key_value_heads": GROUPS,
    "num_hidden_layers": 1,
    "rms_norm_eps": 1e-5,
}
SHAPES = {
    "model.embed_tokens": (WORDS, WIDTH),
    "lm_head": (WORDS, WIDTH),
    "model.norm": (WIDTH,),
    **{f"model.layers.0.{n}_layernorm": (WIDTH,) for n in ("input", "post_attention")},
    **{f"model.layers.0.self_attn.{n}_proj": (WIDTH, WIDTH) for n in "qo"},
    **{f"model.layers.0.self_attn.{n}_proj": (GROUPS * DEPTH, WIDTH) for n in "kv"},
    **{f"model.layers.0.mlp.{n}_proj": (WIDTH, WIDTH) for n in ("gate", "up", "down")},
}
_random = np.random.default_rng(0)
WEIGHTS = {f"{n}.weight": _random.normal(0, 0.5, s).astype(np.float32) for n, s in SHAPES.items()}


def logits_after(tokens):
    """In float64, with no cache, and with rotations as products of complex numbers."""

    def weight(part):
        return next(x for name, x in WEIGHTS.items() if part in name).astype(np.float64)

    def norm(x, part):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weight(part)

    def rotated(x):
        angles = np.arange(len(x))[:, None, None] * 1e4 ** -(np.arange(0, DEPTH, 2) / DEPTH)
        z = (x[..., : DEPTH // 2] + 1j * x[..., DEPTH // 2 :]) * np.exp(1j * angles)
        return np.concatenate([z.real, z.imag], -1)

    y = norm(x := weight("embed")[tokens], "input_")
    q, k, v = ((y @ weight(f".{n}_proj").T).reshape(len(x), -1, DEPTH) for n in "qkv")
    k, v = (each.repeat(HEADS // GROUPS, 1) for each in (rotated(k), v))
    scores = np.exp(np.einsum("hd,thd->ht", rotated(q)[-1], k) / DEPTH**0.5)
    mixed = np.einsum("ht,thd->hd", scores / scores.sum(1, keepdims=True), v)
    y = norm(x := x[-1] + weight("o_proj") @ mixed.ravel(), "post_")
    gate = weight("gate") @ y
    x = x + weight("down") @ (gate / (1 + np.exp(-gate)) * (weight("up_") @ y))
    return weight("lm_head") @ norm(x, "model.norm")


def check_greedy(model):
    """The second prompt starts as the first does, and so uses a part of its cache."""
    for prompt in ([3, 1, 4, 1, 5], [3, 1, 4, 9, 2, 6]):
        tokens = list(prompt)
        for token in itertools.islice(model.generate(prompt), 8):
            assert token == logits_after(tokens).argmax()
            tokens.append(token)
        assert len(tokens) == len(prompt) + 8


if __name__ == "__main__":
    check_greedy(sharded := Llama(CONFIG, WEIGHTS, context=16, ranks=2))
    assert sharded.cache[0].shape == (GROUPS // 2, 16, DEPTH)
