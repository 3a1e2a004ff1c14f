"""Chats with a Llama-family model from Hugging Face. Under mpiexec, the processes share it."""

import argparse
import itertools
import os
import sys

from llama import Llama, folder_of, read_model
from transformers import AutoTokenizer

import pir


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="name or folder")
    add("--prompt", help="answer this and exit; otherwise each line of the input is a turn")
    add("--weights", default="float32", help="store them as bfloat16, int8 or int4")
    add("--precision", default="float32", help="of products: bfloat16 or int8")
    add("--temperature", type=float, default=0.3, help="0 always takes the likeliest token")
    add("--top-p", type=float, default=0.9)
    add("--max-tokens", type=int, default=512, help="in one answer")
    add("--context", type=int, default=4096, help="the most tokens in a conversation")
    add("--seed", type=int)
    return parser.parse_args()


def stream(tokens, tokenizer, show):
    """Shows the text as it comes, but for a character whose bytes are still incomplete."""
    answer, shown = [], 0
    for token in tokens:
        answer.append(token)
        text = tokenizer.decode(answer, skip_special_tokens=True).rstrip("\ufffd")
        show(text[shown:])
        shown = len(text)
    show("\n")
    return tokenizer.decode(answer, skip_special_tokens=True)


def main(options):
    world = None
    if {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"} & os.environ.keys():
        from mpi4py.MPI import COMM_WORLD as world
    is_first = not world or world.rank == 0

    def show(text):
        print(text if is_first else "", end="", flush=True)

    def ask():
        show("> ")
        line = sys.stdin.readline() if is_first else None
        return world.bcast(line) if world else line

    config, arrays = read_model(folder := folder_of(options.model))
    choices = {name: getattr(options, name) for name in ("weights", "precision", "seed")}
    model = Llama(config, arrays, options.context, world.size if world else 1, **choices)
    del arrays
    tokenizer, messages = AutoTokenizer.from_pretrained(folder), []
    ends = config.get("eos_token_id")
    ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
    for question in [options.prompt] if options.prompt else iter(ask, ""):
        messages.append({"role": "user", "content": question.strip()})
        if tokenizer.chat_template:
            text = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=False
            )
            prompt = tokenizer.encode(text, add_special_tokens=False)
        else:  # a base model continues the text
            prompt = tokenizer.encode(question.strip())
        tokens = model.generate(prompt, options.temperature, options.top_p)
        tokens = itertools.takewhile(lambda token: token not in ends, tokens)
        answer = stream(itertools.islice(tokens, options.max_tokens), tokenizer, show)
        messages.append({"role": "assistant", "content": answer})


if __name__ == "__main__":
    try:
        main(parse_options())
    except (pir.Error, OSError) as error:
        sys.exit(f"error: {error}")
