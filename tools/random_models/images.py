"""Convolutional networks in one and two dimensions."""

import math
from typing import Any

from . import dense
from .dice import Dice
from .graph import Graph, Value

# Images grow no further than this many elements, to keep each case quick.
ROOM = 1200


def window(dice: Dice, x: Value, dilated: bool) -> dict[str, Any]:
    """The attributes of a window that fits the image."""
    sizes = x.shape[2:]
    kernel = [min(size + 1, dice.pick([1, 2, 3, 3, 3, 4, 5, 7])) for size in sizes]
    strides = [dice.pick([1, 1, 1, 2, 2, 3]) for _ in sizes]
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": strides}
    # With a stride beyond the window, ONNX Runtime's automatic padding is negative.
    if dice.chance(0.2) and all(stride <= taps for stride, taps in zip(strides, kernel)):
        return attributes | {"auto_pad": dice.pick(["SAME_UPPER", "SAME_LOWER"])}
    dilations = [2 if dilated and 2 * taps <= size and dice.chance(0.25) else 1 for taps, size in zip(kernel, sizes)]
    padded = dice.chance(0.5)
    before = [dice.between(0, taps // 2) if padded else 0 for taps in kernel]
    after = [max(taps - size, dice.between(0, taps // 2) if padded else 0) for taps, size in zip(kernel, sizes)]
    return attributes | {"pads": before + after} | ({"dilations": dilations} if dilated else {})


def filters(dice: Dice, x: Value) -> tuple[int, int]:
    """The groups and the output channels of a convolution."""
    channels = x.shape[1]
    divisors = [count for count in range(1, channels + 1) if channels % count == 0]
    groups = dice.pick([1, 1, 1, 1, channels, dice.pick(divisors)])
    most = max(1, min(20, ROOM // math.prod(x.shape[2:])) // groups)
    return groups, groups * min(most, dice.pick([dice.size(1, most), dice.between(1, most), 8]))


def conv(graph: Graph, x: Value) -> Value:
    dice = graph.dice
    (groups, outputs), attributes = filters(dice, x), window(dice, x, dilated=True)
    shape = [outputs, x.shape[1] // groups, *attributes["kernel_shape"]]
    weights = graph.learnt(graph.weights(shape, x, math.prod(shape[1:])))
    y = graph.op("Conv", x, weights, graph.bias([outputs]) if dice.chance(0.8) else None, group=groups, **attributes)
    return dense.activation(graph, dense.batch_norm(graph, y) if dice.chance(0.2) else y)


def residual(graph: Graph, x: Value) -> Value:
    dice, channels = graph.dice, x.shape[1]
    shape = [channels, channels, *(dice.pick([1, 3]) for _ in x.shape[2:])]
    weights = graph.learnt(graph.weights(shape, x, math.prod(shape[1:])))
    y = dense.activation(graph, graph.op("Conv", x, weights, graph.bias([channels]), auto_pad="SAME_UPPER"))
    return graph.op("Concat", x, y, axis=1) if channels <= 8 and dice.chance(0.3) else graph.op("Add", x, y)


def excite(graph: Graph, x: Value) -> Value:
    means = graph.op("Flatten", graph.op("GlobalAveragePool", x))
    gates = graph.op("Sigmoid", dense.linear(graph, means, x.shape[1]))
    return graph.op("Mul", x, graph.reshape(gates, x.shape[:2] + [1] * (x.rank - 2)))


def pool(graph: Graph, x: Value) -> Value:
    dice = graph.dice
    is_max = dice.chance(0.55)
    attributes = window(dice, x, dilated=is_max)
    if "pads" in attributes and dice.chance(0.2):
        # Before opset 22, ONNX's shape inference counts a last window that starts in the padding.
        ends = zip(attributes["kernel_shape"], attributes["pads"][x.rank - 2 :], attributes["strides"])
        attributes["ceil_mode"] = int(graph.opset >= 22 or all(taps - end >= stride for taps, end, stride in ends))
    if is_max:
        return graph.op("MaxPool", x, **attributes)
    return graph.op("AveragePool", x, count_include_pad=dice.between(0, 1), **attributes)


def transposed_conv(graph: Graph, x: Value) -> Value:
    dice, axes = graph.dice, range(x.rank - 2)
    groups = dice.pick([1, 1, 1, x.shape[1]])
    kernel, strides = [dice.between(1, 4) for _ in axes], [dice.pick([1, 2, 2, 3]) for _ in axes]
    shape = [x.shape[1], dice.size(1, max(1, 8 // groups)), *kernel]
    return graph.op(
        "ConvTranspose",
        x,
        graph.learnt(graph.weights(shape, x, x.shape[1] // groups * max(kernel))),
        graph.bias([shape[1] * groups]) if dice.chance(0.7) else None,
        group=groups,
        strides=strides,
        dilations=[dice.pick([1, 1, 1, 2]) for _ in axes],
        pads=[dice.between(0, (taps - 1) // 2) for taps in kernel * 2],
        output_padding=[dice.between(0, stride - 1) for stride in strides],
    )


def resize(graph: Graph, x: Value) -> Value:
    dice = graph.dice
    mode = dice.pick(["nearest", "linear", "cubic"] if x.rank == 4 else ["nearest", "linear"])
    places = dice.pick(["half_pixel", "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"])
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": places}
    if mode == "nearest":
        attributes["nearest_mode"] = dice.pick(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
    elif x.rank == 4 and graph.opset >= 18 and dice.chance(0.4):
        attributes["antialias"] = 1
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": dice.pick([-0.5, -0.75]), "exclude_outside": dice.between(0, 1)}
    if dice.chance(0.5):
        scales = [1, 1, *(dice.pick([1, 2, 2, 1.5, 0.5 if size > 1 else 3]) for size in x.shape[2:])]
        return graph.op("Resize", x, None, graph.constant(scales), **attributes)
    sizes = x.shape[:2] + [dice.pick([size, dice.between(1, 2 * size)]) for size in x.shape[2:]]
    return graph.op("Resize", x, None, None, graph.integers(sizes), **attributes)


def pad(graph: Graph, x: Value) -> Value:
    dice = graph.dice
    pads = [amount for _ in range(2) for amount in [0, 0, *(dice.between(0, min(2, n - 1)) for n in x.shape[2:])]]
    return graph.op("Pad", x, graph.integers(pads), mode=dice.pick(["constant", "constant", "reflect", "edge"]))


def shuffle_pixels(graph: Graph, x: Value) -> Value:
    if x.rank == 4 and x.shape[1] % 4 == 0:
        return graph.op("DepthToSpace", x, blocksize=2, mode=graph.dice.pick(["DCR", "CRD"]))
    if x.rank == 4 and x.shape[2] % 2 == x.shape[3] % 2 == 0:
        return graph.op("SpaceToDepth", x, blocksize=2)
    return conv(graph, x)


def instance_norm(graph: Graph, x: Value) -> Value:
    if math.prod(x.shape[2:]) < 8:
        return dense.batch_norm(graph, x)
    return graph.op("InstanceNormalization", x, graph.gain(x.shape[1:2]), graph.bias(x.shape[1:2]))


def image(graph: Graph) -> tuple[Value, bool]:
    """An input with its channels first, and whether it was sent with them last."""
    dice = graph.dice
    sizes = [dice.size(4, 40)] if dice.chance(0.3) else [dice.between(3, 12), dice.between(3, 12)]
    batch, channels = dice.pick([1] * 9 + [2]), dice.pick([1, 1, 2, 3, 3, 4, 5, 8])
    if dice.chance(0.5):
        return graph.input([batch, channels, *sizes]), False
    x = graph.input([batch, *sizes, channels])
    return graph.op("Transpose", x, perm=[0, x.rank - 1, *range(1, x.rank - 1)]), True


def network(graph: Graph) -> list[Value]:
    dice = graph.dice
    x, channels_last = image(graph)
    for _ in range(dice.between(1, 3)):
        layers = [conv] * 7 + [pool] * 3 + [residual, residual, excite, pad, shuffle_pixels, instance_norm]
        x = dice.pick(layers + [transposed_conv, resize] * (3 if x.size <= ROOM // 4 else 0))(graph, x)
    if dice.chance(0.2):
        x = graph.op(dice.pick(["GlobalAveragePool", "GlobalMaxPool"]), x)
    if channels_last:
        x = graph.op("Transpose", x, perm=[0, *range(2, x.rank), 1])
    if x.size > ROOM // 2 or dice.chance(0.5):
        return [x]
    return [dense.head(graph, graph.op("Flatten", x))] + ([x] if dice.chance(0.1) else [])
