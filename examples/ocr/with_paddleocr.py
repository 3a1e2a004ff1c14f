"""Reads images with PaddleOCR 3, on pir."""

import argparse
from pathlib import Path

import yaml
from paddleocr import PaddleOCR

import pir

pir.inference.install()


def name_of(folder: Path) -> str:
    return yaml.safe_load((folder / "inference.yml").read_bytes())["Global"]["model_name"]


parser = argparse.ArgumentParser(description=__doc__)
for option in ("--det", "--rec"):
    parser.add_argument(option, required=True, type=Path, metavar="FOLDER")
parser.add_argument("images", nargs="+")
options = parser.parse_args()

ocr = PaddleOCR(
    text_detection_model_name=name_of(options.det),
    text_detection_model_dir=str(options.det),
    text_recognition_model_name=name_of(options.rec),
    text_recognition_model_dir=str(options.rec),
    # Each of these would download another model.
    use_doc_orientation_classify=False,
    use_doc_unwarping=False,
    use_textline_orientation=False,
)
for result in ocr.predict(options.images):
    for text, score in zip(result["rec_texts"], result["rec_scores"], strict=True):
        print(f"{score:.2f}\t{text}")
