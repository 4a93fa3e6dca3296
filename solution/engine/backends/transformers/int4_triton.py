"""Triton kernels for 4-bit weights, which are `level * scale + offset`, eight to an int32.

Triton does not use a T4's tensor cores. So a few tokens are multiplied here in float32, straight
from the packed weights, and for more the weights are unpacked in one pass and left to cuBLAS.
"""

import torch
import triton
import triton.language as tl

# Each token costs the fused kernel arithmetic, and unpacking costs the same for any number.
_MOST_FUSED = 24
_TOKENS, _ROWS, _WARPS = 4, 8, 2
_WARP = 32
_UNPACKED_WORDS = 256
# A number of tokens for each kernel that is compiled.
VARIANTS = (1, _TOKENS, _MOST_FUSED + 1)


def linear(
    inputs: torch.Tensor, pairs: torch.Tensor, scales: torch.Tensor, offsets: torch.Tensor
) -> torch.Tensor:
    """`pairs` is by output, group and byte. The rest are as wide, and all are contiguous."""
    height, width = len(pairs), inputs.shape[-1]
    count, words = inputs.numel() // width, width // 8
    weights = pairs.view(torch.int32), scales, offsets
    sizes = words, pairs.shape[2] // 4
    with torch.cuda.device(inputs.device):  # Triton launches on the current GPU
        if count > _MOST_FUSED:
            matrix = inputs.new_empty(height, width)
            blocks = height, -(-words // _UNPACKED_WORDS)
            _unpack[blocks](*weights, matrix, *sizes, _UNPACKED_WORDS)
            return torch.nn.functional.linear(inputs, matrix)
        outputs = inputs.new_empty(*inputs.shape[:-1], height)
        tokens = 1 if count == 1 else _TOKENS
        tile = tokens, _ROWS, _WARPS * _WARP
        _multiply[-(-count // tokens), -(-height // _ROWS)](
            inputs, *weights, outputs, count, height, *sizes, *tile, num_warps=_WARPS
        )
        return outputs


@triton.jit
def _weights(words, scales, offsets, rows, columns, WORDS: tl.constexpr, GROUP: tl.constexpr):
    """`rows` and `columns` index words, and end in a dimension of 1 that becomes their 8 weights."""
    group = rows * (WORDS // GROUP) + columns // GROUP
    scale, offset = tl.load(scales + group).to(tl.float32), tl.load(offsets + group).to(tl.float32)
    levels = (tl.load(words + rows * WORDS + columns) >> (4 * tl.arange(0, 8))) & 15
    # As the top of 16.0's mantissa a level adds itself, and a T4 is slow to convert integers.
    plus_16 = ((levels << 19) | 0x41800000).to(tl.float32, bitcast=True)
    return plus_16 * scale + (offset - 16 * scale)


@triton.jit(do_not_specialize=["count", "height"], do_not_specialize_on_alignment=["words"])
def _multiply(
    inputs,
    words,
    scales,
    offsets,
    outputs,
    count,
    height,
    WORDS: tl.constexpr,
    GROUP: tl.constexpr,
    TOKENS: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
):
    # What lies past an edge repeats the last token or row, so that loads need no masks.
    tokens = tl.minimum(tl.program_id(0) * TOKENS + tl.arange(0, TOKENS), count - 1)
    rows = tl.minimum(tl.program_id(1) * ROWS + tl.arange(0, ROWS), height - 1)
    sums = tl.zeros((TOKENS, ROWS, LANES), tl.float32)
    for start in range(0, WORDS, LANES):
        columns = (start + tl.arange(0, LANES))[None, None, :, None]
        inside = tl.minimum(columns, WORDS - 1) if WORDS % LANES else columns
        weights = _weights(words, scales, offsets, rows[None, :, None, None], inside, WORDS, GROUP)
        places = 8 * (tokens[:, None, None, None] * WORDS + columns) + tl.arange(0, 8)
        values = tl.load(inputs + places, columns < WORDS, 0).to(tl.float32)
        sums += tl.sum(weights * values, 3)
    tl.store(outputs + tokens[:, None] * height + rows, tl.sum(sums, 2))


@triton.jit
def _unpack(
    words, scales, offsets, matrix, WORDS: tl.constexpr, GROUP: tl.constexpr, LANES: tl.constexpr
):
    row, columns = tl.program_id(0), tl.program_id(1) * LANES + tl.arange(0, LANES)[:, None]
    weights = _weights(words, scales, offsets, row, tl.minimum(columns, WORDS - 1), WORDS, GROUP)
    tl.store(matrix + 8 * (row * WORDS + columns) + tl.arange(0, 8), weights, columns < WORDS)
