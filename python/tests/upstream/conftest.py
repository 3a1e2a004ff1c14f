import pytest

import pir


@pytest.fixture
def parse(tmp_path):
    """Gives the program in some MLIR text."""

    def parse(text, **weights):
        (path := tmp_path / "model.mlir").write_text(text)
        program = pir.load(path)
        return pir.Program(program.module, weights)

    return parse
