"""Decision trees, and the bytes that hold them in a model file and in flash.

The trees follow one another, each with its nodes in preorder. Every number is little-endian, and
takes as few bytes as the forest's largest of its kind:

    tree:    its first target, the size of its root, its root
    branch:  head, threshold, the size of its left child unless a leaf, left child, right child
    leaf:    its row in the table of leaves or, where that is no smaller, its one float

From its lowest bit, a head has LEFT_LEAF, RIGHT_LEAF, the feature, MISSING_LEFT and EQUALS.
"""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from micrort.base import limits
from micrort.graph import Array
from micrort.kernels.contract import Unsupported, require

_LEFT_LEAF, _RIGHT_LEAF, _LEAF_BITS = 1, 2, 2
_MISSING_LEFT, _EQUALS = 1, 2  # above the feature
_WORD = 4  # bytes of a threshold, and of a float
_MOST_FEATURE_BITS = 28


def ordinal(values: Array) -> Array:
    """Floats as integers in the same order, which a chip with no FPU compares at once."""
    bits = np.asarray(values, np.float32).view(np.int32)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


class Branch(NamedTuple):
    """A child is the index of a branch, or the complement (~) of that of a leaf."""

    feature: int
    threshold: int  # an ordinal: a feature goes left if its own is no greater
    equals: bool  # or else only if it is the same
    missing_left: bool  # where a NaN goes
    left: int
    right: int


class Tree(NamedTuple):
    root: int  # a branch
    first_target: int  # the output that a leaf's first value is added to


class Forest(NamedTuple):
    trees: Sequence[Tree]
    branches: Sequence[Branch]
    leaves: Array  # float32 [leaves, values]


class ForestLayout(NamedTuple):
    """C's mrt_forest_layout."""

    targets: int
    feature_bits: int
    target_bytes: int
    size_bytes: int
    head_bytes: int
    leaf_bytes: int


class PackedForest(NamedTuple):
    nodes: Array  # uint8
    layout: ForestLayout
    table: Array | None  # the distinct leaves, unless the nodes hold their values


def pack(forest: Forest, features: int, targets: int) -> PackedForest:
    table, rows = np.unique(forest.leaves, axis=0, return_inverse=True)
    leaf_bytes = _bytes_for(len(table) - 1)
    inline = table.shape[1] == 1 and table.nbytes + leaf_bytes * rows.size >= forest.leaves.nbytes
    codes = (forest.leaves.view(np.uint32) if inline else rows).ravel().tolist()
    feature_bits = (features - 1).bit_length()
    require(feature_bits <= _MOST_FEATURE_BITS, f"it has over {1 << _MOST_FEATURE_BITS:,} features")
    heads = [_head(branch, feature_bits) for branch in forest.branches]
    target_bytes = _bytes_for(max(tree.first_target for tree in forest.trees))
    layout = ForestLayout(
        targets, feature_bits, target_bytes, 0, _bytes_for(max(heads)), leaf_bytes
    )
    layout = layout._replace(leaf_bytes=_WORD) if inline else layout
    order, largest = _children_first(forest), 1
    splits: dict[int, int] = {}  # with all under it, where a branch that is shared counts each time
    for index in order:
        children = forest.branches[index].left, forest.branches[index].right
        splits[index] = 1 + sum(splits.get(child, 0) for child in children)
        require_few_splits(splits[index])
    require_few_splits(sum(splits[tree.root] for tree in forest.trees))
    while layout.size_bytes < _bytes_for(largest):
        layout = layout._replace(size_bytes=_bytes_for(largest))
        sizes = _sizes(forest, order, layout)
        largest = max(sizes[tree.root] for tree in forest.trees)

    def fields(tree: Tree) -> Iterator[tuple[int, int]]:
        yield tree.first_target, layout.target_bytes
        yield sizes[tree.root], layout.size_bytes
        waiting = [tree.root]
        while waiting:
            if (node := waiting.pop()) < 0:
                yield codes[~node], layout.leaf_bytes
                continue
            branch = forest.branches[node]
            yield heads[node], layout.head_bytes
            yield branch.threshold % (1 << 32), _WORD
            if branch.left >= 0:
                yield sizes[branch.left], layout.size_bytes
            waiting += [branch.right, branch.left]

    parts = (n.to_bytes(size, "little") for tree in forest.trees for n, size in fields(tree))
    return PackedForest(np.frombuffer(b"".join(parts), np.uint8), layout, None if inline else table)


def require_few_splits(count: int) -> None:
    if count > limits.TREE_SPLITS:
        raise Unsupported(f"its trees are over the limit of {limits.TREE_SPLITS:,} splits")


def _bytes_for(largest: int) -> int:
    return -(-largest.bit_length() // 8)


def _head(branch: Branch, feature_bits: int) -> int:
    test = (_MISSING_LEFT if branch.missing_left else 0) | (_EQUALS if branch.equals else 0)
    leaves = (_LEFT_LEAF if branch.left < 0 else 0) | (_RIGHT_LEAF if branch.right < 0 else 0)
    return (test << feature_bits | branch.feature) << _LEAF_BITS | leaves


def _children_first(forest: Forest) -> list[int]:
    children = {
        index: [child for child in (branch.left, branch.right) if child >= 0]
        for index, branch in enumerate(forest.branches)
    }
    try:
        return list(TopologicalSorter(children).static_order())
    except CycleError:
        raise Unsupported("one of its trees has a cycle") from None


def _sizes(forest: Forest, order: Sequence[int], layout: ForestLayout) -> dict[int, int]:
    """Of each branch, with all that is under it."""
    sizes: dict[int, int] = {}
    for index in order:
        left, right = forest.branches[index].left, forest.branches[index].right
        size = layout.head_bytes + _WORD + (layout.leaf_bytes if right < 0 else sizes[right])
        size += layout.leaf_bytes if left < 0 else layout.size_bytes + sizes[left]
        sizes[index] = size
    return sizes


def unpack(packed: PackedForest, features: int) -> Forest:
    """Raises Unsupported for any bytes that could lead a kernel outside its arrays."""
    data, layout, table = packed.nodes.tobytes(), packed.layout, packed.table
    widths = (layout.target_bytes, layout.size_bytes, layout.head_bytes, layout.leaf_bytes)
    _require_whole(all(0 <= width <= _WORD for width in widths))
    _require_whole(0 <= layout.feature_bits <= _MOST_FEATURE_BITS)
    _require_whole(table is not None or layout.leaf_bytes == _WORD)
    reader = _ForestReader(data, layout)
    trees = []
    while reader.position < len(data):
        trees.append(reader.tree())
    codes = np.array(reader.leaf_codes, np.uint32)
    _require_whole(trees and (table is None or codes.max() < len(table)))
    require(
        table is None or len(codes) * table.shape[1] <= limits.TREE_VALUES,
        f"its leaves are over the limit of {limits.TREE_VALUES:,} values",
    )
    leaves = codes.view(np.float32)[:, None] if table is None else table[codes]
    _require_whole(max(branch.feature for branch in reader.branches) < features)
    _require_whole(max(tree.first_target for tree in trees) + leaves.shape[1] <= layout.targets)
    return Forest(trees, reader.branches, leaves)


def _require_whole(condition: object) -> None:
    require(condition, "its trees are damaged")


class _Child(NamedTuple):
    """One that is still to be read."""

    parent: int | None
    is_left: bool
    is_leaf: bool
    start: int | None = None  # where its parent says that it is


class _ForestReader:
    def __init__(self, data: bytes, layout: ForestLayout) -> None:
        self.data, self.layout, self.position = data, layout, 0
        self.branches: list[Branch] = []
        self.leaf_codes: list[int] = []

    def number(self, size: int, signed: bool = False) -> int:
        self.position += size
        _require_whole(self.position <= len(self.data))
        return int.from_bytes(
            self.data[self.position - size : self.position], "little", signed=signed
        )

    def tree(self) -> Tree:
        tree = Tree(len(self.branches), self.number(self.layout.target_bytes))
        end = self.number(self.layout.size_bytes) + self.position
        waiting = [_Child(None, True, False)]
        while waiting:
            child = waiting.pop()
            _require_whole(child.start in (None, self.position))
            node = ~len(self.leaf_codes) if child.is_leaf else len(self.branches)
            if child.parent is not None:
                old = self.branches[child.parent]
                new = old._replace(left=node) if child.is_left else old._replace(right=node)
                self.branches[child.parent] = new
            if child.is_leaf:
                self.leaf_codes.append(self.number(self.layout.leaf_bytes))
            else:
                waiting += self.branch()
        _require_whole(self.position == end)
        return tree

    def branch(self) -> list[_Child]:
        """Its right child, then its left."""
        index, head = len(self.branches), self.number(self.layout.head_bytes)
        require_few_splits(index + 1)
        test, feature = divmod(head >> _LEAF_BITS, 1 << self.layout.feature_bits)
        threshold = self.number(_WORD, signed=True)
        equals, missing_left = bool(test & _EQUALS), bool(test & _MISSING_LEFT)
        self.branches.append(Branch(feature, threshold, equals, missing_left, 0, 0))
        start = None if head & _LEFT_LEAF else self.number(self.layout.size_bytes) + self.position
        return [
            _Child(index, False, bool(head & _RIGHT_LEAF), start),
            _Child(index, True, bool(head & _LEFT_LEAF)),
        ]
