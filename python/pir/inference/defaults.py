"""What `install` has chosen for every model that a client loads."""

from typing import Any

# Arguments of `pir.compile`.
narrowing: dict[str, Any] = {"precision": "float32", "weights": "float32"}
lazy_softmax = False
