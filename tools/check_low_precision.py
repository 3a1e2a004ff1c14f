"""Measures what low precision costs trained models, which it downloads from Hugging Face.

    python tools/check_low_precision.py [minilm] [sst2] [resnet50] [smollm2]

It needs torch, transformers, onnx and scikit-image. The text is the standard library's own manual,
and the images are crops of scikit-image's photographs. Each result is compared with pir's float32.
"""

import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import numpy as np
import skimage
import torch
import transformers

import pir

TEXT = " ".join(" ".join(topics.values()).split())
SENTENCES = re.findall(r"(?<=\. )[A-Z][A-Za-z ,]{40,200}\.", TEXT)
PHOTOGRAPHS = "astronaut", "chelsea", "coffee", "rocket"


def exported(name: str, kind: Any, example: np.ndarray, result: Callable[..., Any]) -> pir.Program:
    """Through ONNX, with its second axis open if that counts tokens."""

    class Wrapper(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = kind.from_pretrained(name, dtype=torch.float32).eval()

        def forward(self, x: Any) -> Any:
            return result(self.model, x)

    axes = {"x": {1: "tokens"}} if example.ndim == 2 else {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path, inputs = Path(folder, "model.onnx"), (torch.from_numpy(example),)
        torch.onnx.export(
            Wrapper().eval(), inputs, path, input_names=["x"], dynamic_axes=axes, dynamo=False
        )
        return pir.load(path)


def outputs(program: pir.Program, inputs: list[np.ndarray], **options: Any) -> Iterator[np.ndarray]:
    model = pir.compile(program, **options)
    return (model(x)[0][0] for x in inputs)


def tokenized(name: str, texts: list[str]) -> list[np.ndarray]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return [np.array([tokenizer(text).input_ids]) for text in texts]


def agreement(program: pir.Program, inputs: list[np.ndarray], model: Any = None) -> str:
    """`model` is the one to judge, if not the program in int8."""
    model = model or pir.compile(program, precision="int8")
    pairs = zip(inputs, outputs(program, inputs), strict=True)
    share = np.mean([model(x)[0].argmax() == wide.argmax() for x, wide in pairs])
    return f"{share:.1%} of {len(inputs)} labels agree"


def with_samples(program: pir.Program, samples: list[np.ndarray]) -> pir.runtime.Model:
    """In int8, but for the layers that `pir-compile` keeps to stay within 1%."""
    with tempfile.TemporaryDirectory() as folder:
        source, compiled = Path(folder, "model.mlir"), Path(folder, "model.pirx")
        program.save(source)
        command = ["pir-compile", str(source), "-o", str(compiled), "--precision", "int8"]
        command += ["--tolerance", "0.01"]
        for number, sample in enumerate(samples):
            np.save(path := Path(folder, f"{number}.npy"), sample)
            command += ["--sample", f"x={path}"]
        subprocess.run(command, check=True)
        return pir.runtime.load(compiled)


def minilm() -> str:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    inputs = tokenized(name, SENTENCES[:200])
    program = exported(name, transformers.AutoModel, inputs[0], lambda m, x: m(x)[0].mean(1))
    wide, narrow = (np.array([*outputs(program, inputs, precision=p)]) for p in ("float32", "int8"))
    cosines = (wide * narrow).sum(1) / np.linalg.norm(wide, axis=1) / np.linalg.norm(narrow, axis=1)
    return f"cosine {cosines.mean():.4f} on average, and {cosines.min():.4f} at least"


def sst2() -> str:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    inputs, kind = tokenized(name, SENTENCES[:200]), transformers.AutoModelForSequenceClassification
    return agreement(exported(name, kind, inputs[0], lambda model, x: model(x).logits), inputs)


def resnet50() -> str:
    random, inputs = np.random.default_rng(0), []
    for photograph in [getattr(skimage.data, name)() for name in PHOTOGRAPHS] * 126:
        side = int(min(photograph.shape[:2]) * random.uniform(0.7, 1))
        top, left = (random.integers(size - side + 1) for size in photograph.shape[:2])
        crop = skimage.transform.resize(photograph[top:, left:][:side, :side], (224, 224))
        pixels = (crop - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        inputs.append(np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32))
    name, kind = "microsoft/resnet-50", transformers.AutoModelForImageClassification
    program = exported(name, kind, inputs[0], lambda model, x: model(x).logits)
    judged, samples = inputs[:500], inputs[500:]
    sampled = agreement(program, judged, with_samples(program, samples))
    return f"{agreement(program, judged)}; with {len(samples)} other samples, {sampled}"


def smollm2() -> str:
    name, length = "HuggingFaceTB/SmolLM2-135M-Instruct", 256
    (tokens,) = tokenized(name, [" ".join(SENTENCES[:150])])
    inputs = [tokens[:, first : first + length] for first in range(0, 8 * length, length)]

    def surprisals(model: Any, x: Any) -> Any:
        positions = torch.arange(x.shape[1])
        mask = (positions > positions[:, None]).float()[None, None] * -1e9
        scores = model(x, mask, positions[None], use_cache=False).logits[:, :-1].log_softmax(-1)
        return -scores.gather(2, x[:, 1:, None])

    program = exported(name, transformers.AutoModelForCausalLM, inputs[0], surprisals)
    each = ("float32", "int8", "int4")
    wide, *narrow = (np.exp(np.mean([*outputs(program, inputs, weights=w)])) for w in each)
    rises = (f"{p / wide - 1:+.2%} with {w}" for w, p in zip(each[1:], narrow, strict=True))
    return f"perplexity {wide:.2f}, {', '.join(rises)} weights"


if __name__ == "__main__":
    for check in minilm, sst2, resnet50, smollm2:
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"{check.__name__}: {check()}", flush=True)
