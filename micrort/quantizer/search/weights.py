"""Choosing the layers that get 4-bit weights, to meet a flash budget with the least harm."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

import numpy as np

from micrort.base.errors import OverBudget
from micrort.deployment.judge import Fit
from micrort.graph import Node
from micrort.options.options import Options
from micrort.quantizer.reporting.sizes import deployed
from micrort.quantizer.search.study import Trials
from micrort.quantizer.widths import Precision, Widths

TiedLayers = frozenset[Node]  # layers with the same weights, which are stored once


def choose_weights(trials: Trials, widths: Widths, options: Options) -> Widths:
    """Raises OverBudget if the flash is too small even with every layer at 4 bits."""

    @cache
    def fit_of(chosen: frozenset[Node]) -> Fit:
        model = trials.study.convert(widths._replace(int4=chosen)).model
        return deployed(model, options.changed(latency=None)).fit

    def shortfall(chosen: Iterable[TiedLayers]) -> str | None:
        problems = fit_of(frozenset().union(*chosen)).problems
        return next((each.message for each in problems if each.code == "flash"), None)

    def fits(chosen: Iterable[TiedLayers]) -> bool:
        return not shortfall(chosen)

    def spare_bytes(chosen: Iterable[TiedLayers]) -> float:
        limits = fit_of(frozenset().union(*chosen)).limits
        return min(each.available - each.needed for each in limits if each.code == "flash")

    if fits([]):
        return widths
    sizes = _candidates(trials, widths)
    if message := shortfall(sizes):
        raise OverBudget(f"even with 4-bit weights, the model does not fit\n  flash  {message}")
    harms = {counterparts: _harm_of(trials, widths, counterparts) for counterparts in sizes}
    order = sorted(sizes, key=lambda counterparts: harms[counterparts] / sizes[counterparts])
    count = bisect_left(range(len(order)), True, key=lambda count: fits(order[:count]))
    chosen = order[:count]
    # The last may save more than was lacking, and so spare some of the others.
    for counterparts in sorted(chosen[:-1], key=harms.__getitem__, reverse=True):
        rest = [each for each in chosen if each != counterparts]
        if sizes[counterparts] / 2 <= spare_bytes(chosen) and fits(rest):
            chosen = rest
    return widths._replace(int4=frozenset().union(*chosen))


def most_harmed(trials: Trials, widths: Widths) -> Node:
    """Of the layers that `widths` gives 4 bits."""
    narrowed = (
        counterparts for counterparts in _candidates(trials, widths) if counterparts <= widths.int4
    )
    worst = max(narrowed, key=lambda counterparts: _harm_of(trials, widths, counterparts))
    return min(worst, key=lambda node: node.index)


def _harm_of(trials: Trials, widths: Widths, counterparts: TiedLayers) -> float:
    """The power of the error that these layers add at 4 bits, while the others have 8."""
    base = trials.loss(widths._replace(int4=frozenset())).harm
    return max(trials.loss(widths._replace(int4=counterparts)).harm ** 2 - base**2, 0)


def _candidates(trials: Trials, widths: Widths) -> dict[TiedLayers, int]:
    """With the number of their weights."""
    integer = trials.study.convert(widths).integer
    by_content: dict[bytes, list[Node]] = {}
    for node, layer in trials.study.layers.items():
        if integer.get(node) == Precision.INT8:
            by_content.setdefault(np.asarray(layer.weights.data).tobytes(), []).append(node)
    layers = trials.study.layers
    return {frozenset(nodes): layers[nodes[0]].weights.size for nodes in by_content.values()}
