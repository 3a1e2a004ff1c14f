"""Random uses of the ops that have the most settings. Each function takes a `random.Random`."""

from .models import floats, weight


def _windows(random, rank, may_dilate=True):
    """Attributes, and an input in which the window fits."""

    def each(low, high):
        return [random.randint(low, high) for _ in range(rank)]

    kernel, strides, auto_pad = each(1, 3), each(1, 3), random.choice(["UPPER", "LOWER", *[""] * 4])
    dilations = each(1, 2) if may_dilate and not auto_pad and random.random() < 0.3 else [1] * rank
    if auto_pad:  # ONNX Runtime shifts windows that are smaller than their stride
        strides = list(map(min, strides, kernel))
    pads = [random.randrange(width) for width in kernel * 2]
    padding = f'auto_pad="SAME_{auto_pad}"' if auto_pad else f"pads={pads}"
    settings = f"kernel_shape={kernel}, strides={strides}, dilations={dilations}, {padding}"
    return settings, kernel, floats(random.randint(1, 2), 4, *each(5, 9))


def pooling(random):
    op_type = random.choice(["MaxPool", "AveragePool"])
    settings, _, x = _windows(random, random.randint(1, 3))
    if "auto_pad" not in settings:
        settings += f", ceil_mode={random.randint(0, 1)}"
    if op_type == "AveragePool":
        settings += f", count_include_pad={random.randint(0, 1)}"
    return f"y = {op_type}<{settings}>(x)", {"x": x}


def convolution(random):
    op_type, group = random.choice(["Conv", "ConvTranspose"]), random.choice([1, 2, 4])
    settings, kernel, x = _windows(random, random.randint(1, 2))
    values = {"x": x, "w": weight(4, 4 // group, *kernel), "b": weight(4)}
    return f"y = {op_type}<{settings}, group={group}>(x, w, b)", values


def resizing(random):
    transformations = "half_pixel pytorch_half_pixel half_pixel_symmetric asymmetric align_corners"
    settings = {
        "mode": random.choice(["nearest", "nearest", "linear", "cubic"]),
        "coordinate_transformation_mode": random.choice(transformations.split()),
        "nearest_mode": random.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    }
    op = "Resize<" + ", ".join(f'{name}="{value}"' for name, value in settings.items()) + ">"
    x = floats(1, 2, random.randint(4, 9), random.randint(4, 9))
    if random.random() < 0.5:
        scales = [1.0, 1.0, *random.choices([0.5, 0.7, 1.0, 1.5, 2.0, 3.0], k=2)]
        return f"y = {op}(x, , scales)", {"x": x, "scales": scales}
    return f"y = {op}(x, , , sizes)", {"x": x, "sizes": [1, 2, *random.sample(range(1, 20), 2)]}


def slicing(random):
    axes = [
        axis - 3 * random.randint(0, 1) for axis in random.sample(range(3), random.randint(1, 3))
    ]
    starts, ends = ([random.randint(-7, 7) for _ in axes] for _ in range(2))
    steps = random.choices([1, 1, 2, -1, -3], k=len(axes))
    values = {"x": floats(4, 5, 6), "starts": starts, "ends": ends, "axes": axes, "steps": steps}
    return "y = Slice(x, starts, ends, axes, steps)", values


def padding(random):
    mode = random.choice(["constant", "reflect", "edge", "wrap"])
    pads = [random.randint(-1, 2) for _ in range(6)]
    return f'y = Pad<mode="{mode}">(x, pads)', {"x": floats(5, 6, 7), "pads": pads}


GENERATORS = [pooling, convolution, resizing, slicing, padding]
