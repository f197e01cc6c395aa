"""TRANSPOSE, REVERSE_V2, and the shuffles between space, depth and batch."""

import itertools
import math
from collections.abc import Iterator, Sequence

from micrort.base.units import round_up
from micrort.graph import Shape, TensorSpec
from micrort.kernels.contract import require
from micrort.kernels.shared.boxes import Box
from micrort.ops.arguments import axis_among, integers
from micrort.ops.movement.base import Movement, Piece, filling
from micrort.ops.movement.padding import paddings_of
from micrort.ops.operator import OpUse, register


def permutation_of(use: OpUse) -> list[int]:
    """A TRANSPOSE's input axes, in its output's order."""
    rank = use.input().rank
    order = [axis_among(axis, rank) for axis in integers(use, 1, "permutation", rank)]
    require(len(set(order)) == rank, f"its permutation {order} repeats an axis")
    return order


@register("TRANSPOSE")
class Transpose(Movement):
    options_table = "TransposeOptions"
    inputs = (2, 2)
    versions = {"int8": 2, "bool": 3, "int16": 5}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        return [tuple(use.input().shape[axis] for axis in permutation_of(use))]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        yield Box.of(use.input()).transpose(permutation_of(use)), Box.of(use.output)


@register("REVERSE_V2")
class Reverse(Movement):
    options_table = "ReverseV2Options"
    inputs = (2, 2)
    versions = {"bool": 2, "int8": 3}

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        source = Box.of(use.input())
        for axis in {axis_among(axis, len(source.shape)) for axis in integers(use, 1, "axes")}:
            source = source.cut(axis, source.shape[axis] - 1, source.shape[axis], -1)
        yield source, Box.of(use.output)


class _DepthShuffle(Movement):
    options = {"block_size": 1}
    versions = {"int8": 2}

    def block(self, use: OpUse) -> int:
        block: int = use.option("block_size")
        require(use.input().rank == 4, f"its input must have 4 dimensions, not {use.input().rank}")
        require(block > 0, f"its block size must be 1 or more, not {block}")
        return block

    def boxes(self, use: OpUse, space: TensorSpec, depth: TensorSpec) -> tuple[Box, Box]:
        """Both as [batch, y, y in the block, x, x in the block and channel]."""
        block = self.block(use)
        batch, height, width, channels = depth.shape
        return (
            Box.of(space, (batch, height, block, width, channels // block)),
            Box.of(depth, (batch, height, width, block, channels // block)).transpose(
                (0, 1, 3, 2, 4)
            ),
        )


@register("SPACE_TO_DEPTH")
class SpaceToDepth(_DepthShuffle):
    options_table = "SpaceToDepthOptions"

    def infer(self, use: OpUse) -> Sequence[Shape]:
        block = self.block(use)
        batch, height, width, channels = use.input().shape
        require(
            height % block == width % block == 0,
            f"{height}x{width} does not divide into blocks of {block}",
        )
        return [(batch, height // block, width // block, channels * block**2)]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        yield self.boxes(use, use.input(), use.output)


@register("DEPTH_TO_SPACE")
class DepthToSpace(_DepthShuffle):
    options_table = "DepthToSpaceOptions"

    def infer(self, use: OpUse) -> Sequence[Shape]:
        block = self.block(use)
        batch, height, width, channels = use.input().shape
        require(
            channels % block**2 == 0,
            f"{channels} channels do not divide into blocks of {block}x{block}",
        )
        return [(batch, height * block, width * block, channels // block**2)]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        space, depth = self.boxes(use, use.output, use.input())
        yield depth, space


class _BatchShuffle(Movement):
    """Inputs: the data, a block length for each spatial axis, and paddings or crops."""

    inputs = (3, 3)
    versions = {"int8": 2, "int16": 4}

    def layout(self, use: OpUse) -> tuple[list[int], list[tuple[int, int]]]:
        rank = use.input().rank
        require(rank in (3, 4), f"its input must have 3 or 4 dimensions, not {rank}")
        blocks = integers(use, 1, "block shape", rank - 2)
        require(min(blocks) > 0, f"its block shape must be positive, not {blocks}")
        return blocks, paddings_of(use, 2, rank - 2)

    def boxes(self, use: OpUse, space: TensorSpec, batches: TensorSpec) -> Iterator[Piece]:
        """The parts of the unpadded image, and where each lies among the batches."""
        blocks, margins = self.layout(use)
        count = len(blocks)
        pairs = [axis for index in range(count) for axis in (count + 1 + index, index)]
        tiled = Box.of(batches, (*blocks, space.shape[0], *batches.shape[1:]))
        tiled = tiled.transpose((count, *pairs, 2 * count + 1))
        spans = [
            _whole_blocks(before, before + length, block)
            for length, block, (before, _) in zip(space.shape[1:-1], blocks, margins, strict=True)
        ]
        for choice in itertools.product(*spans):
            image, tiles = Box.of(space), tiled
            for index, (start, stop) in enumerate(choice):
                axis, block = 1 + 2 * index, blocks[index]
                within = min(stop - start, block)
                image = image.cut(axis, start - margins[index][0], stop - start).split(axis, within)
                tiles = tiles.cut(axis, start // block, (stop - start) // within)
                tiles = tiles.cut(axis + 1, start % block, within)
            yield image, tiles


def _whole_blocks(start: int, stop: int, block: int) -> list[tuple[int, int]]:
    """A range as parts that each are whole blocks, or lie within one."""
    cuts = {start, stop, min(round_up(start, block), stop), max(stop - stop % block, start)}
    return list(itertools.pairwise(sorted(cuts)))


@register("SPACE_TO_BATCH_ND")
class SpaceToBatch(_BatchShuffle):
    options_table = "SpaceToBatchNDOptions"

    def infer(self, use: OpUse) -> Sequence[Shape]:
        blocks, paddings = self.layout(use)
        batch, *lengths, channels = use.input().shape
        padded = [length + sum(pair) for length, pair in zip(lengths, paddings, strict=True)]
        tiles, rests = zip(*map(divmod, padded, blocks), strict=True)
        require(
            not any(rests), f"its padded input {padded} does not divide into blocks of {blocks}"
        )
        return [(batch * math.prod(blocks), *tiles, channels)]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        data, output = use.input(), use.output
        if output.size > data.size:
            yield filling(Box.of(output), output.zero_point)
        yield from self.boxes(use, data, output)


@register("BATCH_TO_SPACE_ND")
class BatchToSpace(_BatchShuffle):
    options_table = "BatchToSpaceNDOptions"

    def infer(self, use: OpUse) -> Sequence[Shape]:
        blocks, crops = self.layout(use)
        batches, *tiles, channels = use.input().shape
        batch, rest = divmod(batches, math.prod(blocks))
        require(rest == 0, f"a batch of {batches} does not divide into blocks of {blocks}")
        lengths = [
            n * block - sum(crop) for n, block, crop in zip(tiles, blocks, crops, strict=True)
        ]
        return [(batch, *lengths, channels)]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        for image, tiles in self.boxes(use, use.output, use.input()):
            yield tiles, image
