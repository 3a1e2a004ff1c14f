"""Times a page through rapidocr-paddle on `pir.inference`, beside the same on `pir.runtime`.

    PYTHONPATH=.venv/clients python tools/benchmark/predictor.py

`./dev test` installs the client there. The two take turns, and the figure is the median ratio.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from typing import Any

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


def timed(ocr: Any, page: np.ndarray, networks: list[Any], clock: Callable[[], float]) -> float:
    for (step, attribute), network in zip(NETWORKS.items(), networks, strict=True):
        setattr(getattr(ocr, step), attribute, network)
    start = clock()
    ocr(page)
    return clock() - start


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
    predictors = [getattr(getattr(ocr, step), name) for step, name in NETWORKS.items()]
    ocr(draw(*PAGES["receipt"]))  # after which each has the model for the sizes that it is given
    # Copies, with working memory of their own, which the predictors cannot shrink.
    artifacts = [each.predictor._loader.model._artifact for each in predictors]
    models = [pir.runtime.Model(artifact, options.threads) for artifact in artifacts]

    print(f"{'page':10}{'pir.runtime ms':>16}{'pir.inference ms':>18}{'overhead':>10}")
    for name, sizes in PAGES.items():
        page, direct, through = draw(*sizes), list[float](), list[float]()
        turns: list[tuple[list[Any], list[float]]] = [(models, direct), (predictors, through)]
        for _ in range(options.rounds):
            turns.reverse()
            for networks, seconds in turns:
                seconds.append(timed(ocr, page, networks, clock))
        overhead = statistics.median(np.divide(through, direct)) - 1
        first, second = (1e3 * statistics.median(seconds) for seconds in (direct, through))
        print(f"{name:10}{first:16.0f}{second:18.0f}{overhead:10.1%}")


if __name__ == "__main__":
    main()
