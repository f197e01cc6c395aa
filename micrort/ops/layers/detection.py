"""TFLite_Detection_PostProcess: decoding an SSD's boxes, and suppressing those that overlap."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from micrort.graph import Array, Shape
from micrort.kernels.contract import Kernel, reads, require, writes
from micrort.kernels.numpy_step import NumpyStep
from micrort.ops.built_in_custom import BuiltInCustom, require_types, setting, whole
from micrort.ops.operator import OpUse, register

_MOST = 1 << 16  # classes, or detections


class Suppression(NamedTuple):
    """C's mrt_detection_params."""

    boxes: int
    box_length: int  # values of a box in the input, of which the first four are used
    classes: int
    background: int  # 1 if the scores start with a class that is never given
    most: int  # detections
    labels: int  # classes that are given for each box
    most_a_class: int  # 0 for the fast form, in which a box stands once, for its best class
    least_score: float
    most_overlap: float  # intersection over union
    y_scale: float
    x_scale: float
    h_scale: float
    w_scale: float


def suppression_of(use: OpUse) -> Suppression:
    codes, scores, anchors = (use.input(position) for position in range(3))
    require(
        codes.rank == scores.rank == 3 and codes.shape[0] == 1 and codes.shape[2] >= 4,
        "it needs boxes of [1, n, 4] and scores of [1, n, classes]",
    )
    boxes, classes = codes.shape[1], whole(use, "num_classes", 1, _MOST)
    require(boxes and scores.shape[:2] == (1, boxes), "it needs a row of scores for each box")
    require(anchors.shape == (boxes, 4), f"its anchors must be [{boxes}, 4]")
    require(
        scores.shape[2] - classes in (0, 1), f"it needs {classes} scores for each box, or one more"
    )
    regular = whole(use, "use_regular_nms", 0, 1, default=0)
    overlap = setting(use, "nms_iou_threshold")
    scales = [setting(use, f"{axis}_scale") for axis in "yxhw"]
    require(0 < overlap <= 1, "its nms_iou_threshold must be over 0, and at most 1")
    require(all(scales), "a scale of its boxes is 0")
    return Suppression(
        boxes,
        codes.shape[2],
        classes,
        scores.shape[2] - classes,
        whole(use, "max_detections", 1, _MOST),
        whole(use, "max_classes_per_detection", 1, _MOST),
        whole(use, "detections_per_class", 1, 1 << 30, default=100) if regular else 0,
        setting(use, "nms_score_threshold"),
        overlap,
        *scales,
    )


@register("TFLite_Detection_PostProcess")
class Detection(BuiltInCustom):
    """Gives corners, classes, scores and their count, best first. Rows beyond those are zeros."""

    inputs = (3, 3)
    outputs = 4
    types = ("float32",)

    def infer(self, use: OpUse) -> Sequence[Shape]:
        rules = suppression_of(use)
        rows = rules.most * rules.labels
        return [(1, rows, 4), (1, rows), (1, rows), (1,)]

    def lower(self, use: OpUse) -> Kernel:
        require_types([*use.inputs, *use.outputs], *["float32"] * 7)
        rules = suppression_of(use)

        def compute(step: NumpyStep) -> None:
            codes, scores, anchors = (step.read(at).reshape(rules.boxes, -1) for at in range(3))
            corners, scores = _corners(codes, anchors, rules), scores[:, rules.background :]
            find = _by_class if rules.most_a_class else _by_box
            table = np.zeros((rules.most * rules.labels, 6), np.float32)
            found = find(corners, scores, rules)
            for row, box, label in found.rows:
                table[row] = *corners[box], label, scores[box, label]
            for at, values in enumerate((table[:, :4], table[:, 4], table[:, 5]), 3):
                step.write(at, values)
            step.write(6, np.array(found.detections))

        operands = *(reads(use.input(at)) for at in range(3)), *map(writes, use.outputs)
        return Kernel(
            "mrt_detection_f32", rules._asdict(), compute, operands, scratch=4 * rules.boxes
        )


class _Found(NamedTuple):
    rows: list[tuple[int, int, int]]  # a row of the outputs, its box and its class
    detections: int


def _corners(codes: Array, anchors: Array, rules: Suppression) -> Array:
    """Top, left, bottom and right, from offsets against each anchor's centre and size."""
    scales = np.array([rules.y_scale, rules.x_scale, rules.h_scale, rules.w_scale], np.float32)
    offsets = codes[:, :4] / scales
    centres = offsets[:, :2] * anchors[:, 2:] + anchors[:, :2]
    halves = np.float32(0.5) * np.exp(offsets[:, 2:]) * anchors[:, 2:]
    return np.concatenate([centres - halves, centres + halves], axis=1)


def _survivors(corners: Array, scores: Array, rules: Suppression, most: int) -> Iterator[int]:
    """Best first, and the earlier of two that tie, each box that no better one has suppressed."""
    left = np.flatnonzero(scores >= np.float32(rules.least_score))
    areas = (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    for _ in range(min(most, len(left))):
        if not left.size:
            return
        best = left[scores[left].argmax()]
        yield int(best)
        sides = np.minimum(corners[left, 2:], corners[best, 2:])
        sides -= np.maximum(corners[left, :2], corners[best, :2])
        shared = np.maximum(sides, 0).prod(axis=1)
        overlaps = shared / (areas[best] + areas[left] - shared) > np.float32(rules.most_overlap)
        left = left[~(overlaps & (areas[left] > 0) & (areas[best] > 0)) & (left != best)]


def _by_box(corners: Array, scores: Array, rules: Suppression) -> _Found:
    ranked = np.argsort(-scores, axis=1, kind="stable")[:, : rules.labels]
    boxes = list(
        _survivors(corners, scores[np.arange(len(scores)), ranked[:, 0]], rules, rules.most)
    )
    rows = [
        (number * rules.labels + place, box, int(label))
        for number, box in enumerate(boxes)
        for place, label in enumerate(ranked[box])
    ]
    return _Found(rows, len(boxes))


def _by_class(corners: Array, scores: Array, rules: Suppression) -> _Found:
    most = min(rules.most, rules.most_a_class)
    pairs = [
        (box, label)
        for label in range(rules.classes)
        for box in _survivors(corners, scores[:, label], rules, most)
    ]
    best = sorted(pairs, key=lambda pair: -scores[pair])[: rules.most]
    return _Found([(row, *pair) for row, pair in enumerate(best)], len(best))
