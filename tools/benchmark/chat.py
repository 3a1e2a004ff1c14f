"""Races `examples/chat` against llama.cpp: reading a prompt, and decoding after it.

    python tools/benchmark/chat.py model.gguf --bits 4 --positions 128

The GGUF file holds the same model in 16 bits. It needs huggingface_hub and llama-cpp-python, built
from source for this CPU. llama.cpp runs with and without flash attention, and the faster counts.
"""

import argparse
import ctypes
import itertools
import os
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import llama_cpp
import numpy as np

import pir

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/chat/llama.py"))
OPTIONS = {8: {"precision": "int8"}, 4: {"precision": "int8", "weights": "int4"}}
FILE_TYPES = {8: llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0, 4: llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0}
DECODED = 32  # tokens after each prompt

Engine = Callable[[list[int]], Iterator[int]]  # from a prompt to the likeliest tokens after it


def quantized(source: str, target: Path, bits: int) -> Path:
    """As in pir, the embedding table gets as few bits as the rest."""
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype, settings.pure = FILE_TYPES[bits], True
    if llama_cpp.llama_model_quantize(source.encode(), bytes(target), ctypes.byref(settings)):
        raise SystemExit(f"llama.cpp cannot quantise {source}")
    return target


def rival(path: Path, context: int, threads: int, flash_attention: bool) -> Engine:
    """Through the C interface, so that little Python runs between tokens."""
    options = {"n_threads": threads, "n_threads_batch": threads, "flash_attn": flash_attention}
    model = llama_cpp.Llama(str(path), n_ctx=context, verbose=False, **options)

    def generate(pending: list[int]) -> Iterator[int]:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(model.ctx), False)
        while True:
            for start in range(0, len(pending), model.n_batch):
                chunk = pending[start : start + model.n_batch]
                tokens = (llama_cpp.llama_token * len(chunk))(*chunk)
                batch = llama_cpp.llama_batch_get_one(tokens, len(chunk))
                if llama_cpp.llama_decode(model.ctx, batch):
                    raise SystemExit("llama.cpp failed")
            logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
            pending = [int(np.ctypeslib.as_array(logits, [model.n_vocab()]).argmax())]
            yield pending[0]

    return generate


def seconds(engine: Engine, prompt: list[int]) -> tuple[float, float]:
    """For the prompt, and for a typical token after it."""
    time.sleep(0.1)  # until the other engine's threads have stopped spinning
    start = time.perf_counter()
    times = [time.perf_counter() for _ in itertools.islice(engine(prompt), 1 + DECODED)]
    return times[0] - start, statistics.median(np.diff(times))


def bandwidth(threads: int) -> float:
    """The bytes per second at which one row multiplies a float32 matrix that no cache holds."""
    row, matrix = np.ones((1, 1024), np.float32), np.ones((1024, 1 << 16), np.float32)
    model = pir.compile(pir.trace(lambda x: x @ pir.parameter("w", matrix), x=row), threads=threads)
    return matrix.nbytes / min(model.profile(row).seconds for _ in range(30))


def bytes_per_token(model: Any, arrays: dict[str, np.ndarray], bits: int, positions: int) -> float:
    """Of the matrices, without their scales, and of the part of the cache that is in use."""
    unread = "model.embed_tokens.weight" if "lm_head.weight" in arrays else None
    weights = sum(x.size for name, x in arrays.items() if x.ndim == 2 and name != unread)
    return weights * bits / 8 + sum(x.nbytes for x in model.cache) * positions / model.context


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--bits", type=int, choices=OPTIONS, default=8)
    parser.add_argument("--positions", type=int, default=128)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    count, threads = options.positions, options.threads
    context = max(count, 4096) + 256

    config, arrays = EXAMPLE["read_model"](EXAMPLE["folder_of"](options.model))
    model = EXAMPLE["Llama"](config, arrays, context, threads=threads, **OPTIONS[options.bits])

    def ours(prompt: list[int]) -> Iterator[int]:
        model.seen.clear()
        return model.generate(prompt)

    with tempfile.TemporaryDirectory() as folder:
        path = quantized(options.gguf, Path(folder, "model.gguf"), options.bits)
        engines = [ours, *(rival(path, context, threads, flash) for flash in (False, True))]
    prompt = np.random.default_rng(0).integers(config["vocab_size"], size=count).tolist()
    for engine in engines:
        seconds(engine, prompt[:128])
    rounds = [[seconds(engine, prompt) for engine in engines] for _ in range(options.rounds)]
    own, *others = np.median(rounds, 0)
    for name, tokens, mine, theirs in zip(
        ("prompt", "decoding"), (count, 1), own, np.min(others, 0), strict=True
    ):
        speeds = f"pir {tokens / mine:.0f} tokens/s, llama.cpp {tokens / theirs:.0f}"
        print(f"{name}: {speeds}: {theirs / mine:.2f} times as fast")
    streamed = bytes_per_token(model, arrays, options.bits, count) / own[1]
    most = bandwidth(threads)
    print(f"decoding reads {streamed / 1e9:.1f} GB/s, {streamed / most:.0%} of {most / 1e9:.1f}")


if __name__ == "__main__":
    main()
