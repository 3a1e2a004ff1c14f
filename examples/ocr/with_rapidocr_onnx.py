"""Reads images with RapidOCR 3 and its default models, which are ONNX files, on pir."""

import sys

import pir

pir.inference.install("onnxruntime")

from rapidocr import RapidOCR

ocr = RapidOCR()
for image in sys.argv[1:]:
    if result := ocr(image):
        for text, score in zip(result.txts, result.scores, strict=True):
            print(f"{score:.2f}\t{text}")
