"""Which replica is the cheapest for a call: the work that it has, and the prompts that it has cached."""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import accumulate, takewhile

from solution.engine.contract import GenerateRequest, ScoreRequest, Scoring

Request = GenerateRequest | ScoreRequest

# Work is counted in characters, because only a replica has the tokenizer.
_CHARACTERS_A_TOKEN = 4
_BLOCK = 64
_MOST_BLOCKS = 512
_REMEMBERED_BLOCKS = 6000
_LONGEST_LABEL = 12
# Rereading takes time from a busy replica for good, whereas an uneven queue soon evens out.
_REREADING_WHEN_BUSY = 3


class CallSize:
    def __init__(self, requests: Sequence[Request], scoring: Scoring) -> None:
        texts = [request.prompt.as_text() for request in requests]
        self.blocks = [_block_hashes(text) for text in texts]
        self.characters = sum(
            _characters(request, len(text), scoring)
            for request, text in zip(requests, texts, strict=True)
        )


class ReplicaLoad:
    """The caller keeps threads apart."""

    def __init__(self) -> None:
        self.calls = self._characters = 0
        self._cached: OrderedDict[int, None] = OrderedDict()

    def cost_of(self, size: CallSize) -> int:
        """An idle replica rereads readily, so a prefix that all samples share reaches every one."""
        return self._characters + self._work(size) * (_REREADING_WHEN_BUSY if self.calls else 1)

    def enter(self, size: CallSize) -> int:
        """The work taken on, to be given to `leave`."""
        work = self._work(size)
        self.calls += 1
        self._characters += work
        for blocks in size.blocks:
            for block in reversed(blocks):
                self._cached[block] = None
                self._cached.move_to_end(block)
        while len(self._cached) > _REMEMBERED_BLOCKS:
            self._cached.popitem(last=False)
        return work

    def leave(self, work: int) -> None:
        self.calls -= 1
        self._characters -= work

    def _work(self, size: CallSize) -> int:
        cached = (list(takewhile(self._cached.__contains__, blocks)) for blocks in size.blocks)
        return size.characters - _BLOCK * sum(map(len, cached))


def _block_hashes(text: str) -> list[int]:
    """Each block's hash covers all that comes before it, as in an engine's prefix cache."""
    ends = range(_BLOCK, len(text) + 1, _BLOCK)[:_MOST_BLOCKS]
    blocks = (hash(text[end - _BLOCK : end]) for end in ends)
    return list(accumulate(blocks, lambda before, block: hash((before, block))))


def _characters(request: Request, prompt: int, scoring: Scoring) -> int:
    if isinstance(request, GenerateRequest):
        return prompt + _CHARACTERS_A_TOKEN * request.max_tokens * request.count
    lengths = list(map(len, request.continuations))
    rereads = scoring is Scoring.REREAD and max(lengths, default=0) > _LONGEST_LABEL
    return prompt * (len(lengths) if rereads else 1) + sum(lengths)
