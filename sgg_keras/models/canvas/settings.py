"""The shape of a canvas CNN."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from sgg_keras.settings import Rate, Settings


class Block(Settings):
    """Convolution, batch normalisation, ReLU, 2×2 max pooling and dropout."""

    filters: PositiveInt
    kernel: PositiveInt = 3
    stride: PositiveInt = 1
    normalize: bool = True
    pool: bool = False
    residual: bool = False
    """Add the input of the block before, which must have the same shape."""
    dropout: Rate = 0.0


class Stages(Settings):
    """A short way to write blocks: three stages, each on a map half as wide and with twice the filters."""

    depth: Annotated[int, Field(ge=1, le=8)] = 2
    """Convolutions in each stage."""
    filters: PositiveInt = 24
    """Of the first stage."""
    kernel: PositiveInt = 3
    """Of the first convolution in each stage. The others are 3×3."""

    def blocks(self) -> list[Block]:
        """The last one turns the 7×7 cells that are left of an item into one."""
        blocks = [
            Block(
                filters=self.filters * 2**stage,
                kernel=3 if place else self.kernel,
                pool=stage < 2 and place == self.depth - 1,
                dropout=0.2 * (stage == 2 and place == self.depth - 1),
            )
            for stage in range(3)
            for place in range(self.depth)
        ]
        return [*blocks, Block(filters=128, kernel=7, stride=7, normalize=False)]


def listed_blocks(blocks: Any) -> Any:
    if not isinstance(blocks, dict):
        return blocks
    return [block.model_dump() for block in Stages.model_validate(blocks).blocks()]


class CanvasSettings(Settings):
    head: Literal["describe", "question", "multitask"]
    blocks: Annotated[tuple[Block, ...], Field(min_length=1), BeforeValidator(listed_blocks)]
    width: PositiveFloat = 1.0
    """Multiplies every block's filters."""
    finder: tuple[Block, ...] = ()
    """For `multitask`: blocks that find the items, so that `blocks` only name what is cut out there."""
    pooling: Literal["flatten", "average", "max"] = "flatten"
    dense: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (256,)
    dropout: Rate = 0.0
    label_smoothing: Rate = 0.0
    mirrored: bool = False
    """Outside training, name items from their mirror images too, for twice the arithmetic. It applies to
    `describe`, and to `multitask` with a `finder`."""
    paper: bool = False
    """As published: dropout after every block, no normalisation of dense layers, sigmoid outputs for
    `describe`, no estimate of which classes are present for `question`, and no item check."""
