"""Times a first compile, from the import on and with an empty cache, beside another build of pir.

    python tools/benchmark/compiling.py --against old/.venv/bin/python model/ other/

The builds alternate, and each time is the median of its rounds.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

_COMPILE = "import sys, time, pir; pir.compile(pir.load(sys.argv[1])); print(time.time())"


def seconds(python: str, model: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        environment, start = os.environ | {"PIR_CACHE_DIR": cache}, time.time()
        end = subprocess.check_output([python, "-c", _COMPILE, model], env=environment)
        return float(end) - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("models", nargs="+")
    parser.add_argument("--against", required=True, help="the Python of the other build")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pythons, ratios = (options.against, sys.executable), []
    for model in options.models:
        rounds = [[seconds(each, model) for each in pythons] for _ in range(options.rounds)]
        other, ours = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(other / ours)
        print(f"{model}: {other:.1f} s there, {ours:.1f} s here, ratio {ratios[-1]:.2f}")
    print(f"geometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
