"""TRANSPOSE, REVERSE_V2, and the shuffles between space, depth and batch."""

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence

from micrort.graph import Shape, TensorSpec
from micrort.ops.arguments import axis_among, integers
from micrort.ops.boxes import Box
from micrort.ops.movement import Movement, Piece, filling
from micrort.ops.operator import Site, register, require
from micrort.ops.padding import paddings_of
from micrort.ops.tflm_kernel import INT8_AND_FLOAT, UP_TO_INT16, Preparation, TflmKernel
from micrort.units import round_up


def permutation_of(site: Site) -> list[int]:
    """A TRANSPOSE's input axes, in its output's order."""
    rank = site.input().rank
    order = [axis_among(axis, rank) for axis in integers(site, 1, "permutation", rank)]
    require(len(set(order)) == rank, f"its permutation {order} repeats an axis")
    return order


@register("TRANSPOSE")
class Transpose(Movement):
    options_table = "TransposeOptions"
    inputs = (2, 2)
    versions = {"int8": 2, "bool": 3, "int16": 5}
    tflm = TflmKernel(code=4, types=UP_TO_INT16, rank=5, constants=(1,))

    def infer(self, site: Site) -> Sequence[Shape]:
        return [tuple(site.input().shape[axis] for axis in permutation_of(site))]

    def pieces(self, site: Site) -> Iterator[Piece]:
        yield Box.of(site.input()).transpose(permutation_of(site)), Box.of(site.output)


@register("REVERSE_V2")
class Reverse(Movement):
    options_table = "ReverseV2Options"
    inputs = (2, 2)
    versions = {"bool": 2, "int8": 3}
    tflm = TflmKernel(code=6)

    def pieces(self, site: Site) -> Iterator[Piece]:
        source = Box.of(site.input())
        for axis in {axis_among(axis, len(source.shape)) for axis in integers(site, 1, "axes")}:
            source = source.cut(axis, source.shape[axis] - 1, source.shape[axis], -1)
        yield source, Box.of(site.output)


class _DepthShuffle(Movement):
    options = {"block_size": 1}
    versions = {"int8": 2}

    def block(self, site: Site) -> int:
        block: int = site.option("block_size")
        require(
            site.input().rank == 4, f"its input must have 4 dimensions, not {site.input().rank}"
        )
        require(block > 0, f"its block size is {block}")
        return block

    def boxes(self, site: Site, space: TensorSpec, depth: TensorSpec) -> tuple[Box, Box]:
        """Both as [batch, y, y in the block, x, x in the block and channel]."""
        block = self.block(site)
        batch, height, width, channels = depth.shape
        return (
            Box.of(space, (batch, height, block, width, channels // block)),
            Box.of(depth, (batch, height, width, block, channels // block)).transpose(
                (0, 1, 3, 2, 4)
            ),
        )

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        step.open(*site.inputs, *site.outputs)
        step.reshape(site.output, self.infer(site)[0])


@register("SPACE_TO_DEPTH")
class SpaceToDepth(_DepthShuffle):
    options_table = "SpaceToDepthOptions"
    tflm = TflmKernel(code=3, options=(4, 4), types=INT8_AND_FLOAT)

    def infer(self, site: Site) -> Sequence[Shape]:
        block = self.block(site)
        batch, height, width, channels = site.input().shape
        require(height % block == width % block == 0, f"{height}x{width} has no blocks of {block}")
        return [(batch, height // block, width // block, channels * block**2)]

    def pieces(self, site: Site) -> Iterator[Piece]:
        yield self.boxes(site, site.input(), site.output)


@register("DEPTH_TO_SPACE")
class DepthToSpace(_DepthShuffle):
    options_table = "DepthToSpaceOptions"
    tflm = TflmKernel(code=3, options=(4, 4), types=INT8_AND_FLOAT)

    def infer(self, site: Site) -> Sequence[Shape]:
        block = self.block(site)
        batch, height, width, channels = site.input().shape
        require(channels % block**2 == 0, f"{channels} channels make no blocks of {block}x{block}")
        return [(batch, height * block, width * block, channels // block**2)]

    def pieces(self, site: Site) -> Iterator[Piece]:
        space, depth = self.boxes(site, site.output, site.input())
        yield depth, space


class _BatchShuffle(Movement):
    """Inputs: the data, a block length for each spatial axis, and paddings or crops."""

    inputs = (3, 3)
    versions = {"int8": 2, "int16": 4}

    def layout(self, site: Site) -> tuple[list[int], list[tuple[int, int]]]:
        rank = site.input().rank
        require(rank in (3, 4), f"its input must have 3 or 4 dimensions, not {rank}")
        blocks = integers(site, 1, "block shape", rank - 2)
        require(min(blocks) > 0, f"its block shape is {blocks}")
        return blocks, paddings_of(site, 2, rank - 2)

    def boxes(self, site: Site, space: TensorSpec, batches: TensorSpec) -> Iterator[Piece]:
        """The parts of the unpadded image, and where each lies among the batches."""
        blocks, margins = self.layout(site)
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
    """TFLM pads with a field that it never sets: a stored 0 in a zeroed arena, and so here."""

    options_table = "SpaceToBatchNDOptions"
    tflm = TflmKernel(code=3, data=4, types=INT8_AND_FLOAT, rank=4)

    def infer(self, site: Site) -> Sequence[Shape]:
        blocks, paddings = self.layout(site)
        batch, *lengths, channels = site.input().shape
        padded = [length + sum(pair) for length, pair in zip(lengths, paddings, strict=True)]
        tiles, rests = zip(*map(divmod, padded, blocks), strict=True)
        require(not any(rests), f"its padded input {padded} has no blocks of {blocks}")
        return [(batch * math.prod(blocks), *tiles, channels)]

    def pieces(self, site: Site) -> Iterator[Piece]:
        data, output = site.input(), site.output
        if output.size > data.size:
            if output.zero_point:
                warnings.warn(
                    "SPACE_TO_BATCH_ND pads with a stored 0, as TFLM does, which is not this "
                    "tensor's zero point: results near the edges differ from LiteRT's. "
                    "Put the padding in a PAD before it.",
                    stacklevel=1,
                )
            yield filling(Box.of(output), 0)
        yield from self.boxes(site, data, output)


@register("BATCH_TO_SPACE_ND")
class BatchToSpace(_BatchShuffle):
    options_table = "BatchToSpaceNDOptions"
    tflm = TflmKernel(code=3, types=INT8_AND_FLOAT, rank=4)

    def infer(self, site: Site) -> Sequence[Shape]:
        blocks, crops = self.layout(site)
        batches, *tiles, channels = site.input().shape
        batch, rest = divmod(batches, math.prod(blocks))
        require(rest == 0, f"a batch of {batches} makes no blocks of {blocks}")
        lengths = [
            n * block - sum(crop) for n, block, crop in zip(tiles, blocks, crops, strict=True)
        ]
        return [(batch, *lengths, channels)]

    def pieces(self, site: Site) -> Iterator[Piece]:
        for image, tiles in self.boxes(site, site.output, site.input()):
            yield tiles, image
