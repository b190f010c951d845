"""The inputs of the smoke test, and its right answers in plain Python, where no library under test has a say."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from operator import mul
from random import Random
from typing import Any, NamedTuple

BATCH, CHANNELS, SIDE, FILTERS, WINDOW, CLASSES = 2, 3, 6, 16, 3, 8
PLACES = list(product(range(SIDE - WINDOW + 1), repeat=2))  # where the window fits

Results = dict[str, list[float]]  # flat, in the order in which the probe reports them


class Inputs(NamedTuple):
    images: Any
    filters: Any
    bias: list[float]
    dense: list[list[float]]


def inputs(seed: int) -> Inputs:
    """Eighths, which every floating-point type holds exactly."""
    random = Random(seed)

    def tensor(*shape: int) -> Any:
        return [tensor(*shape[1:]) for _ in range(shape[0])] if shape else random.randint(-8, 8) / 8

    # The odd 128th keeps every sum away from ReLU's corner, where rounding would decide the gradient.
    bias = [value + 1 / 128 for value in tensor(FILTERS)]
    images, filters = tensor(BATCH, CHANNELS, SIDE, SIDE), tensor(FILTERS, CHANNELS, WINDOW, WINDOW)
    return Inputs(images, filters, bias, tensor(CLASSES, FILTERS * len(PLACES)))


def matrix_products(given: Inputs) -> Results:
    values = [_dot(row, column) for row in given.dense for column in reversed(given.dense)]
    return {"the float32 product": values, "the float64 product": values}


def network(given: Inputs) -> Results:
    patches = [[_patch(image, *place) for place in PLACES] for image in given.images]
    filters = [_patch(planes, 0, 0) for planes in given.filters]
    features = [
        [max(0.0, _dot(patch, filters[at]) + given.bias[at]) for at in range(FILTERS) for patch in of_image]
        for of_image in patches
    ]
    outputs = [[_dot(row, of_image) for row in given.dense] for of_image in features]

    filter_gradient = [[0.0] * len(weights) for weights in filters]
    dense_gradient = [[0.0] * len(row) for row in given.dense]
    for image, feature, label in product(range(BATCH), range(len(features[0])), range(CLASSES)):
        if value := features[image][feature]:
            slope = 2 * outputs[image][label]
            dense_gradient[label][feature] += slope * value
            which, place = divmod(feature, len(PLACES))
            for at, pixel in enumerate(patches[image][place]):
                filter_gradient[which][at] += slope * given.dense[label][feature] * pixel
    return {
        "the output": _flat(outputs),
        "the convolution's gradient": _flat(filter_gradient),
        "the dense layer's gradient": _flat(dense_gradient),
    }


def _patch(planes: Any, top: int, left: int) -> list[float]:
    return _flat(row[left : left + WINDOW] for plane in planes for row in plane[top : top + WINDOW])


def _dot(left: Iterable[float], right: Iterable[float]) -> float:
    return float(sum(map(mul, left, right)))


def _flat(rows: Iterable[Iterable[float]]) -> list[float]:
    return [value for row in rows for value in row]
