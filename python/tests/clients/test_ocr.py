"""The real OCR packages read a rendered page on pir, with PP-OCRv4's trained weights.

The three models are compiled once: the compile cache serves every later test.
"""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

import pir

EXAMPLES = Path(__file__).parents[3] / "examples/ocr"
LINES = ["Invoice number 20481", "Green tea and honey", "Total amount 376.95", "Thank you"]
WITH_THE_ENGINE = """
import sys
import pir

pir.inference.install("paddlex")

from paddleocr import TextDetection
from paddlex import create_pipeline
from paddlex.inference import load_pipeline_config

det, rec, page = sys.argv[1:]
config = load_pipeline_config("OCR")
config |= {"use_doc_preprocessor": False, "use_textline_orientation": False}
config["SubModules"]["TextDetection"] |= {"model_name": "PP-OCRv4_mobile_det", "model_dir": det}
config["SubModules"]["TextRecognition"] |= {"model_name": "PP-OCRv4_mobile_rec", "model_dir": rec}
pipeline = create_pipeline(config=config, engine="pir", engine_config={"cpu_threads": 1})
(result,) = pipeline.predict(page)
print(*(f"\\t{text}" for text in result["rec_texts"]), sep="\\n")

detector = TextDetection(model_name="PP-OCRv4_mobile_det", model_dir=det, engine="pir")
assert len(detector.predict(page)[0]["dt_polys"]) == len(result["rec_texts"])
assert "paddle" not in sys.modules
"""
WITH_AN_ONNX_MODEL = """
import sys
import pir

pir.inference.install("onnxruntime", lazy_softmax=True)

import onnxruntime
from rapidocr import RapidOCR

assert onnxruntime.__spec__.origin == "pir.inference"
print(*RapidOCR()(sys.argv[1], use_det=False, use_cls=False).txts)
"""


def draw(path, upside_down=()):
    page = Image.new("RGB", (480, 320), "white")
    for number, text in enumerate(LINES):
        line = Image.new("RGB", (440, 60), "white")
        ImageDraw.Draw(line).text((10, 10), text, "black", ImageFont.load_default(30))
        page.paste(line.rotate(180 * (number in upside_down)), (20, 20 + 70 * number))
    page.save(path)
    return path


@pytest.fixture
def page(tmp_path):
    return draw(tmp_path / "page.png")


@pytest.fixture
def page_with_a_turned_line(tmp_path):
    """Only the angle classifier makes it legible. That declares 32x100, and is given 48x192."""
    return draw(tmp_path / "page.png", upside_down=[1])


def assert_reads_the_page(printed):
    """These models often leave out spaces, in Paddle too."""
    read = [row.partition("\t")[2].replace(" ", "") for row in printed.splitlines()]
    assert read == [line.replace(" ", "") for line in LINES]


def rapidocr(models, keys):
    folders = [f"--{step}={folder}" for step, folder in models.items()]
    return EXAMPLES / "with_rapidocr.py", *folders, f"--keys={keys}"


def test_rapidocr_paddle(python, page_with_a_turned_line):
    assert_reads_the_page(python.run(EXAMPLES / "with_rapidocr_paddle.py", page_with_a_turned_line))


def test_rapidocr(python, models, keys, page_with_a_turned_line):
    assert_reads_the_page(python.run(*rapidocr(models, keys), page_with_a_turned_line))


def test_rapidocr_on_the_runtime_alone(
    python, python_without_compiler, models, keys, page_with_a_turned_line
):
    pir_compile = Path(sys.executable).with_name("pir-compile")
    for folder in models.values():
        python.run(pir_compile, folder, "-o", folder / "inference.pirx")
    printed = python_without_compiler.run(*rapidocr(models, keys), page_with_a_turned_line)
    assert_reads_the_page(printed)


def test_paddleocr(python, paddlex_models, page):
    det, rec = paddlex_models
    assert_reads_the_page(
        python.run(EXAMPLES / "with_paddleocr.py", "--det", det, "--rec", rec, page)
    )


def test_the_engine_for_paddlex(python, paddlex_models, page, tmp_path):
    (script := tmp_path / "script.py").write_text(WITH_THE_ENGINE)
    assert_reads_the_page(python.run(script, *paddlex_models, page))


def test_rapidocr_with_its_default_recogniser_and_no_onnx_runtime(python, page, tmp_path):
    """It finds its characters in the model's metadata. One line spares compiling the detector."""
    Image.open(page).crop((20, 20, 380, 80)).save(line := tmp_path / "line.png")
    (script := tmp_path / "script.py").write_text(WITH_AN_ONNX_MODEL)
    assert python.run(script, line).strip() == LINES[0]


def test_the_c_example(models, keys, page, tmp_path):
    tools, build = Path(sys.executable).parent, tmp_path / "build"
    pir.compile(pir.load(models["rec"])).save(model := tmp_path / "rec.pirx")
    prefix = subprocess.check_output([tools / "pir-config", "--prefix"], text=True).strip()
    settings = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_MAKE_PROGRAM={tools}/ninja"
    strict = "-DCMAKE_C_FLAGS=-std=c99 -pedantic -Wall -Wextra -Werror"
    configure = "-S", EXAMPLES.with_name("c"), "-B", build, "-GNinja", *settings, strict
    for step in configure, ("--build", build):
        subprocess.run([tools / "cmake", *step], check=True)
    for number, text in enumerate(LINES):
        top, line = 20 + 70 * number, tmp_path / "line.ppm"
        Image.open(page).crop((20, top, 380, top + 60)).save(line)
        read = subprocess.check_output([build / "read_line", model, keys, line], env={}, text=True)
        assert read.replace(" ", "") == text.replace(" ", "") + "\n"
