"""The engine "pir" of PaddleX 3.7, which runs the models of its engine "paddle_static"."""

import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pir.errors import Error
from pir.inference.config import Config
from pir.inference.predictor import create_predictor

try:
    from paddlex.inference.models import bindings
    from paddlex.inference.models.engines import RunnerEngine
    from paddlex.inference.models.runners import InferenceRunner
    from paddlex.inference.models.runners.utils import sort_inputs
    from paddlex.inference.models.utils.model_paths import get_model_paths
    from pydantic import BaseModel, ConfigDict
except ImportError as error:
    raise Error(f"the engine for PaddleX needs paddlex 3.7: {error}") from error

NAME = "pir"


class EngineConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    device_type: Literal["cpu", "gpu"] = "cpu"
    device_id: int | None = None
    cpu_threads: int = 10  # as for "paddle_static". The runtime caps it at the usable cores


class Runner(InferenceRunner):
    def __init__(self, *, model_dir: Path, engine_config: dict[str, Any], **unused: object) -> None:
        config = Config(*get_model_paths(model_dir).get("paddle", [model_dir]))
        config.set_cpu_math_library_num_threads(engine_config["cpu_threads"])
        if engine_config["device_type"] == "gpu":
            config.enable_use_gpu(0, engine_config.get("device_id", 0))
        self._predictor = create_predictor(config)

    def __call__(self, x: Sequence[np.ndarray]) -> Any:
        """PaddleX passes the inputs in the order of their names."""
        return self._predictor.run(sort_inputs(x, self._predictor.get_input_names()))

    def close(self) -> None:
        self._predictor.try_shrink_memory()


class Engine(RunnerEngine):
    """Defining the class registers it, under the name in `entities`."""

    entities = name = NAME
    engine_config_model = EngineConfig

    def prepare_config_dict(
        self, raw: dict[str, Any], *, model_name: str | None = None, device: str | None = None
    ) -> dict[str, Any]:
        self._apply_device(raw, device)
        return raw

    def get_default_runner_builder(self) -> Callable[..., Runner]:
        return Runner

    def validate_runner(self, runner: Runner) -> None:
        """No model has a builder of its own for this engine."""


def install() -> None:
    for model in list(bindings.default_registry._registry):
        static = bindings.try_get_binding(model, "paddle_static")
        if static and not static.runner_binding:  # one with a runner of its own loads custom ops
            bindings.register_predictor_binding_map(static.predictor, {NAME: [model]})
    if importlib.util.find_spec("paddleocr"):  # which checks the name against a list of its own
        from paddleocr._common_args import SUPPORTED_INFERENCE_ENGINE_LIST as engines

        if NAME not in engines:
            engines.append(NAME)
