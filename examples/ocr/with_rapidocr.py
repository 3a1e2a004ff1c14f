"""Reads images with RapidOCR 3 and PP-OCRv4's models, on pir."""

import argparse
import os

import pir

pir.inference.install()

from rapidocr import EngineType, ModelType, OCRVersion, RapidOCR

parser = argparse.ArgumentParser(description=__doc__)
for option in ("--det", "--cls", "--rec"):
    parser.add_argument(option, required=True, metavar="FOLDER")
parser.add_argument("--keys", required=True, help="the recogniser's characters, one on each line")
parser.add_argument("images", nargs="+")
options = parser.parse_args()

params = {"Rec.rec_keys_path": options.keys}
for step, folder in {"Det": options.det, "Cls": options.cls, "Rec": options.rec}.items():
    params |= {
        f"{step}.engine_type": EngineType.PADDLE,
        f"{step}.model_dir": folder,
        f"{step}.ocr_version": OCRVersion.PPOCRV4,
        f"{step}.model_type": ModelType.MOBILE,
        f"{step}.cpu_math_library_num_threads": os.cpu_count(),
    }
ocr = RapidOCR(params=params)
for image in options.images:
    if result := ocr(image):
        for text, score in zip(result.txts, result.scores, strict=True):
            print(f"{score:.2f}\t{text}")
