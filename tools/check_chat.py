"""Compares `examples/chat` with transformers.

    python tools/check_chat.py [greedy] [families] [perplexity]

It needs torch and transformers. The text is the standard library's own manual.
"""

import itertools
import os
import runpy
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import numpy as np
import torch
import transformers

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/chat/llama.py"))
MODEL, CONTEXT, ANSWER = "HuggingFaceTB/SmolLM2-135M-Instruct", 4352, 48
TEXT = " ".join(" ".join(topics[name] for name in ("execmodel", "objects", "import")).split())
NARROW = (
    {"weights": "int8"},
    {"weights": "int4"},
    {"precision": "int8"},
    {"precision": "int8", "weights": "int4"},
)
LLAMA3_ROTATION = {
    **{"rope_type": "llama3", "rope_theta": 500.0, "original_max_position_embeddings": 16},
    **{"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0},
}


def ours(folder: Path, **options: Any) -> Any:
    return EXAMPLE["Llama"](*EXAMPLE["read_model"](folder), CONTEXT, **options)


def theirs(folder: Path) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def require_same_tokens(folder: Path, prompts: list[list[int]]) -> None:
    """One pass over the whole text gives transformers' likeliest token after each start of it."""
    model, reference = ours(folder), theirs(folder)
    for prompt in prompts:
        answer = list(itertools.islice(model.generate(prompt), ANSWER))
        logits = reference(torch.tensor([prompt + answer]), logits_to_keep=ANSWER + 1).logits[0]
        if answer != logits[:-1].argmax(1).tolist():
            raise SystemExit(f"the tokens of {folder} differ after a prompt of {len(prompt)}")


def greedy() -> str:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder := EXAMPLE["folder_of"](MODEL))
    texts = "The capital of France is", "def fibonacci(n):", TEXT[:3000]
    require_same_tokens(folder, prompts := [tokenizer.encode(text) for text in texts])
    return f"{ANSWER} equal tokens after prompts of {[len(prompt) for prompt in prompts]}"


def families() -> str:
    """With seeded weights, since the trained models are large."""
    sizes = {"vocab_size": 96, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2}
    configs = [
        transformers.LlamaConfig(**sizes, rope_parameters=LLAMA3_ROTATION),
        transformers.MistralConfig(**sizes, sliding_window=None, head_dim=32),
        transformers.Qwen2Config(**sizes),
    ]
    torch.manual_seed(0)
    for config in configs:
        model = transformers.AutoModelForCausalLM.from_config(config)
        for weight in model.parameters():
            weight.normal_(0, 0.3)
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            require_same_tokens(Path(folder), [list(range(20))])
    return f"equal tokens for {', '.join(config.model_type for config in configs)}"


def perplexity() -> str:
    folder = EXAMPLE["folder_of"](MODEL)
    tokens = transformers.AutoTokenizer.from_pretrained(folder).encode(TEXT[:5000])[:512]

    def of(logits: Any) -> float:
        return torch.nn.functional.cross_entropy(logits, torch.tensor(tokens[1:])).exp().item()

    lines = [f"{of(theirs(folder)(torch.tensor([tokens[:-1]])).logits[0]):.2f} in transformers"]
    for options in NARROW:
        model, rows = ours(folder, **options), []
        for end in range(1, len(tokens)):
            next(model.generate(tokens[:end]))
            rows.append(model.logits)
        lines.append(f"{of(torch.tensor(np.stack(rows))):.2f} with {options}")
    return "\n  ".join(lines)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for check in greedy, families, perplexity:
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"{check.__name__}: {check()}", flush=True)
