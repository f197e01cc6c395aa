"""Decision trees, forests and boosted trees, as one TREE_ENSEMBLE."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from micrort.formats.onnx.call import Call, converts
from micrort.formats.onnx.converters.classical.base import (
    best_label,
    classes_of,
    classical,
    features_of,
    label_at,
    transformed,
)
from micrort.formats.onnx.converters.elementwise.base import cast
from micrort.formats.onnx.value import Value
from micrort.graph import Array
from micrort.kernels.contract import require, require_choice
from micrort.ops.trees.forest import Branch, Forest, Tree, ordinal, pack, require_few_splits

# In the order in which TreeEnsemble numbers them.
_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")

Votes = list[tuple[int, float]]  # of a leaf: targets, and what it adds to each


def _branch(mode: str, feature: int, threshold: float, missing: bool, yes: int, no: int) -> Branch:
    """Every test as "at most" or "equal to" a float32. A NaN goes to `yes` if `missing`."""
    require(mode in _MODES and not np.isnan(threshold), f"one of its tests is {mode} {threshold}")
    nearest = np.float32(threshold)
    key = int(ordinal(np.array(nearest)))
    if mode in ("EQ", "NEQ"):
        require(
            float(nearest) == threshold,
            "it tests for equality with a value that float32 cannot represent",
        )
    elif float(nearest) > threshold or (float(nearest) == threshold and mode in ("LT", "GTE")):
        key -= 1
    if mode in ("LEQ", "LT", "EQ"):
        return Branch(feature, key, mode == "EQ", missing, yes, no)
    # A NaN differs from everything.
    return Branch(feature, key, mode == "NEQ", not missing and mode != "NEQ", no, yes)


def _sums(
    call: Call, roots: Sequence[int], branches: list[Branch], leaves: Sequence[Votes], targets: int
) -> Value:
    """A root, like a child, may be a leaf."""
    x = features_of(call)
    require(roots and targets > 0, "it has no trees or no targets")
    require(all(0 <= b.feature < x.shape[1] for b in branches), "it reads a feature that it lacks")
    used = {target for votes in leaves for target, _ in votes}
    require(
        all(0 <= target < targets for target in used),
        "one of its leaves has a target that it lacks",
    )
    trees = []
    for root in roots:
        if root < 0:
            branches.append(Branch(0, 0, False, False, root, root))
        trees.append(Tree(root if root >= 0 else len(branches) - 1, 0))
    reached = [_targets_under(call, tree.root, branches, leaves) for tree in trees]
    # In boosting, each tree serves one target, and its leaves need no more than one value.
    narrow = all(len(each) <= 1 for each in reached)
    if narrow:
        trees = [
            Tree(tree.root, min(own, default=0)) for tree, own in zip(trees, reached, strict=True)
        ]
    call.net.allow(0 if narrow else max(len(leaves) * targets - sum(map(len, leaves)), 0))
    values = np.zeros((len(leaves), 1 if narrow else targets), np.float32)
    for row, votes in enumerate(leaves):
        for target, weight in votes:
            values[row, 0 if narrow else target] += weight
    nodes, layout, table = pack(Forest(trees, branches, values), x.shape[1], targets)
    return Value.plain(call.net.emit("TREE_ENSEMBLE", call.net.in_order(x), nodes, layout, table))


def _targets_under(
    call: Call, root: int, branches: Sequence[Branch], leaves: Sequence[Votes]
) -> set[int]:
    seen, waiting = set(), [root]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if node >= 0:
                waiting += [branches[node].left, branches[node].right]
    call.net.allow(len(seen))  # trees may share their nodes
    return {target for node in seen if node < 0 for target, _ in leaves[~node]}


def _numbers(call: Call, name: str) -> list[Any]:
    """From opset 3, a list of floats may be a tensor instead."""
    tensor: Array = call.get(f"{name}_as_tensor", np.zeros(0))
    return [*call.get(name, []), *tensor.tolist()]


def _listed_sums(call: Call, kind: str, targets: int) -> tuple[Value, int]:
    """Of the older operators, which list leaves among the nodes; and the number of trees."""
    call.ignore("nodes_hitrates", "nodes_hitrates_as_tensor")
    column = call.attributes
    require_few_splits(sum(mode != "LEAF" for mode in column["nodes_modes"]))
    keys = list(zip(column["nodes_treeids"], column["nodes_nodeids"], strict=True))
    modes = [mode.removeprefix("BRANCH_") for mode in column["nodes_modes"]]
    leaf_keys = [key for key, mode in zip(keys, modes, strict=True) if mode == "LEAF"]
    branch_keys = [key for key, mode in zip(keys, modes, strict=True) if mode != "LEAF"]
    index = {key: at for at, key in enumerate(branch_keys)}
    index |= {key: ~at for at, key in enumerate(leaf_keys)}
    require(len(index) == len(keys), "two of its nodes have one number")
    nodes = zip(
        keys,
        modes,
        column["nodes_featureids"],
        _numbers(call, "nodes_values"),
        call.get("nodes_missing_value_tracks_true", None) or [0] * len(keys),
        column["nodes_truenodeids"],
        column["nodes_falsenodeids"],
        strict=True,
    )
    branches = []
    roots: dict[int, int] = {}
    for (tree, node), mode, feature, threshold, missing, yes, no in nodes:
        roots.setdefault(tree, index[tree, node])
        if mode != "LEAF":
            require({(tree, yes), (tree, no)} <= index.keys(), "a node's child is missing")
            children = index[tree, yes], index[tree, no]
            branches.append(_branch(mode, feature, threshold, bool(missing), *children))
    votes: dict[tuple[int, int], Votes] = defaultdict(list)
    owners = zip(column[f"{kind}_treeids"], column[f"{kind}_nodeids"], strict=True)
    weights = _numbers(call, f"{kind}_weights")
    for key, target, weight in zip(owners, column[f"{kind}_ids"], weights, strict=True):
        votes[key].append((target if targets > 1 else 0, weight))
    leaves = [votes[key] for key in leaf_keys]
    return _sums(call, list(roots.values()), branches, leaves, targets), len(roots)


def _aggregated(call: Call, sums: Value, trees: int, function: str) -> Value:
    require_choice("aggregate_function", function, ("SUM", "AVERAGE"))
    return sums if function == "SUM" else call.node("Div", sums, float(trees))


def _with_base(call: Call, sums: Value, base: Sequence[float]) -> Value:
    require(len(base) in (0, sums.shape[1]), "its base values do not suit its targets")
    return call.node("Add", sums, np.array(base, np.float32)) if any(base) else sums


@converts(*classical("TreeEnsembleRegressor"), own_shapes=True)
def _regressor(call: Call) -> Value:
    """A post_transform is refused: ONNX Runtime leaves it out where there is one target."""
    sums, trees = _listed_sums(call, "target", call.attributes["n_targets"])
    scores = _aggregated(call, sums, trees, call.get("aggregate_function", "SUM"))
    return _with_base(call, scores, _numbers(call, "base_values"))


@converts(*classical("TreeEnsembleClassifier"), own_shapes=True)
def _classifier(call: Call) -> list[Value]:
    classes, transform = classes_of(call, "classlabels_int64s"), call.get("post_transform", "NONE")
    base = _numbers(call, "base_values")
    if len(classes) != 2 or len(set(call.attributes["class_ids"])) > 1:
        scores = _with_base(call, _listed_sums(call, "class", len(classes))[0], base)
        return [best_label(call, classes, scores), transformed(call, scores, transform)]
    # Two classes have one score: the second's probability, or a margin in its favour.
    require_choice("post_transform, for two classes,", transform, ("NONE", "LOGISTIC"))
    score = _with_base(call, _listed_sums(call, "class", 1)[0], base)
    probability = transform == "NONE" and min(_numbers(call, "class_weights")) >= 0
    second = call.node("Greater", score, 0.5 if probability else 0.0)
    label = label_at(call, classes, call.node("Reshape", cast(call.net, second, np.int64), [-1]))
    both = call.node("Concat", call.node("Sub", float(probability), score), score, axis=1)
    return [label, transformed(call, both, transform)]


@converts(*classical("TreeEnsemble"), own_shapes=True)
def _ensemble(call: Call) -> Value:
    call.ignore("nodes_hitrates")
    column = call.attributes
    require_few_splits(len(column["nodes_modes"]))
    yeses, noes = (
        [~node if leaf else node for node, leaf in zip(ids, are_leaves, strict=True)]
        for side in ("true", "false")
        for ids, are_leaves in [(column[f"nodes_{side}nodeids"], column[f"nodes_{side}leafs"])]
    )
    missing = call.get("nodes_missing_value_tracks_true", None) or [0] * len(yeses)
    members = iter(call.get("membership_values", np.zeros(0)).tolist())
    tests = (
        column["nodes_modes"].tolist(),
        column["nodes_featureids"],
        column["nodes_splits"].tolist(),
    )
    branches: list[Branch] = []
    further: list[Branch] = []  # a set is a test for each member, of which these are the later ones
    for mode, feature, threshold, nan, yes, no in zip(*tests, missing, yeses, noes, strict=True):
        name = _MODES[mode]
        if name == "MEMBER":
            name, threshold = "EQ", next(members, np.nan)
            while not np.isnan(member := next(members, np.nan)):
                further.append(_branch(name, feature, member, bool(nan), yes, no))
                no = len(yeses) + len(further) - 1
        branches.append(_branch(name, feature, threshold, bool(nan), yes, no))
    votes = zip(column["leaf_targetids"], column["leaf_weights"].tolist(), strict=True)
    roots = column["tree_roots"]
    sums = _sums(call, roots, branches + further, [[each] for each in votes], column["n_targets"])
    scores = _aggregated(call, sums, len(roots), _AGGREGATES[call.get("aggregate_function", 1)])
    return transformed(call, scores, _TRANSFORMS[call.get("post_transform", 0)])
