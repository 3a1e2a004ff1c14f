"""Times the networks of a page through `pir.inference`, beside the same through `pir.runtime`.

    PYTHONPATH=.venv/clients python tools/benchmark/predictor.py

`./dev test` installs rapidocr-paddle there. It reads each page once. Its calls are then repeated in
turns, directly and by its own code for Paddle. The work on images, the same for both, is left out.
The sum of medians resists noise, and the sum of means also has the cost of shrinking.
"""

import argparse
import copy
import random
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import pir

PAGES = {"a4": (1240, 1754, 22), "receipt": (420, 900, 16)}  # width, height and size of the font
WORDS = ["invoice", "total", "amount", "payment", "due", "customer", "account", "order", "376.95"]
# Where the client keeps each network.
NETWORKS = {"text_det": "infer", "text_cls": "infer", "text_rec": "session"}


def draw(width: int, height: int, size: int) -> np.ndarray:
    page, font = Image.new("RGB", (width, height), "white"), ImageFont.load_default(size)
    generator = random.Random(0)
    for top in range(size, height - 2 * size, 2 * size):
        words = generator.choices(WORDS, k=generator.randint(2, width // (5 * size)))
        ImageDraw.Draw(page).text((size, top), " ".join(words), "black", font)
    return np.asarray(page)


def calls_of(ocr: Any, page: np.ndarray) -> list[tuple[Any, np.ndarray]]:
    """The client's wrapper of a predictor, and its input, for each call that the page takes."""
    calls = []

    def recording(session: Any) -> Callable[[np.ndarray], Any]:
        def call(x: np.ndarray) -> Any:
            calls.append((session, x))
            return session(x)

        return call

    with ExitStack() as patches:
        for step, name in NETWORKS.items():
            owner = getattr(ocr, step)
            patches.enter_context(patch.object(owner, name, recording(getattr(owner, name))))
        ocr(page)
    return calls


@cache
def model_like(session: Any) -> pir.runtime.Model:
    """A copy, with working memory of its own, which the predictor cannot shrink."""
    return copy.copy(session.predictor._loader.model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter

    pir.inference.install()
    from rapidocr_paddle import RapidOCR

    ocr = RapidOCR(cpu_math_library_num_threads=options.threads)
    print(f"{'page':10}{'sum of':10}{'pir.runtime ms':>16}{'pir.inference ms':>18}{'overhead':>10}")
    for name, sizes in PAGES.items():
        calls = calls_of(ocr, draw(*sizes))
        for session, x in calls:
            model_like(session)(x)
        seconds = np.zeros((2, len(calls), options.rounds))
        for turn, index in np.ndindex(options.rounds, len(calls)):
            session, x = calls[index]
            for side in (turn % 2, 1 - turn % 2):
                network = session if side else model_like(session)
                start = clock()
                network(x)
                seconds[side, index, turn] = clock() - start
        for kind, each in {"medians": np.median(seconds, 2), "means": seconds.mean(2)}.items():
            direct, through = 1e3 * each.sum(1)
            print(f"{name:10}{kind:10}{direct:16.0f}{through:18.0f}{through / direct - 1:10.1%}")


if __name__ == "__main__":
    main()
