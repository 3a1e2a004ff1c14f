"""The matrices against the definition of a convolution, and the switch that avoids them."""

import numpy as np
import pytest

import pir
from pir.contract.winograd import NODES, Transform

FORMS = [(tile, points) for points in NODES for tile in range(1, points + 1)]


@pytest.mark.parametrize(("tile", "points"), FORMS)
def test_a_tile_is_the_correlation(tile, points):
    form = Transform(window=points - tile + 1, tile=tile, points=points)
    random = np.random.default_rng(points * 10 + tile)
    taps, inputs = random.standard_normal(form.piece_width), random.standard_normal(points)
    found = form.output @ ((form.filter @ taps) * (form.input @ inputs))
    np.testing.assert_allclose(found, np.correlate(inputs, taps), atol=1e-12)


def test_without_winograd_a_huge_input_stays_in_its_windows():
    random = np.random.default_rng(0)
    x, filter = (random.normal(size=s).astype("f") for s in ((1, 32, 24, 24), (32, 32, 3, 3)))
    program = pir.trace(
        lambda x: pir.ops.conv2d(x, pir.parameter("filter", filter)), x=pir.Input(x.shape)
    )
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), (3, 3), (2, 3))
    expected = np.einsum("nchwij,ocij->nohw", windows, filter)
    x[0, 0, 9, 9] = -1e9

    def error_elsewhere(**options):
        errors = np.abs(pir.compile(program, **options)(x)[0] - expected)
        errors[..., 7:10, 7:10] = 0
        return errors.max()

    assert error_elsewhere(winograd=False) < 1e-4 < 1 < error_elsewhere()
