"""The precision that `install` has chosen for every model that a client loads."""

from typing import Any

defaults: dict[str, Any] = {
    "precision": "float32",
    "weights": "float32",
}  # arguments of `pir.compile`
