"""The wheel of `packaging/runtime`, in a Python that sees only it and NumPy."""

import email
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np

import pir

ROOT = Path(__file__).parents[2]
MODEL = """
func.func @main(%x: tensor<?xf32> {pir.name = "x"}) -> tensor<?xf32> {
  %y = pd.relu %x : tensor<?xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}
"""
SCRIPT = """
import importlib, pkgutil, sys
import numpy as np
import pir.cli.run

for module in pkgutil.iter_modules(pir.cli.__path__, "pir.cli."):
    importlib.import_module(module.name)
pir.inference.install()
from paddle import inference

assert inference.create_predictor(inference.Config("model.pirx")).get_input_names() == ["x"]
predictor = inference.create_predictor(inference.Config("model.json"))
predictor.get_input_handle("x").copy_from_cpu(np.load("x.npy"))
predictor.run()
np.save("handle.npy", predictor.get_output_handle(*predictor.get_output_names()).copy_to_cpu())
for arguments in ("model.pirx x=x.npy -o command.npy --profile", "model.mlir"):
    sys.argv[1:] = arguments.split()
    pir.cli.run.main()
"""


def test_the_wheel_is_small_and_runs_a_model_with_only_numpy(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-build-isolation", "--no-deps"]
    subprocess.run([*build, "-w", tmp_path, ROOT / "packaging/runtime"], check=True)
    (wheel,) = tmp_path.glob("pir_runtime-*-py3-none-linux_*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert sum(file.file_size for file in archive.filelist) < 1_000_000
        archive.extractall(site := tmp_path / "site")
    for name in "include/pir.h", "lib/libpir.so", "lib/pkgconfig/pir.pc", "lib/cmake/pir":
        assert (site / "pir/_built" / name).exists()
    (metadata,) = site.glob("*.dist-info/METADATA")
    needs = email.message_from_string(metadata.read_text()).get_all("Requires-Dist")
    assert [need for need in needs if "extra" not in need] == ["numpy>=2"]

    (site / "numpy").symlink_to(Path(np.__file__).parent)
    (tmp_path / "model.mlir").write_text(MODEL)
    pir.load(tmp_path / "model.mlir").save(tmp_path / "model.json")
    pir.compile(pir.load(tmp_path / "model.json")).save(tmp_path / "model.pirx")
    np.save(tmp_path / "x.npy", np.float32([-1, 2, -3, 4]))
    alone = [sys.executable, "-I", "-S", "-c", f"import sys; sys.path.append('site'){SCRIPT}"]
    done = subprocess.run(alone, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.startswith("pir-run: error: pir.load needs all of pir"), done.stderr
    assert "between kernels" in done.stdout
    for name in ("handle.npy", "command.npy"):
        np.testing.assert_array_equal(np.load(tmp_path / name), [0, 2, 0, 4])
