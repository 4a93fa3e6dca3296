"""`train matcher`."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from solution.errors import InputError
from solution.files.conversations.conversation import Conversation
from solution.methods.encoder import Vector
from solution.methods.specialists import Description, Matcher
from solution.methods.specialists.exchange import Role, lines_before_a_reply
from solution.runs.scorecard import Table
from solution.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from solution.training.specialists.conversations import drawn_conversations
from solution.training.specialists.settings import SpecialistTraining
from solution.training.specialists.trainer import (
    FEWEST_ROWS,
    Objective,
    ProgressBar,
    fit_specialist,
    held_out_count,
)

if TYPE_CHECKING:
    from solution.methods.specialists.backbone import Backbone
    from solution.methods.specialists.reply_network import ReplyNetwork

_READ_FOR_THE_LANGUAGE = 500
_MINED_AMONG = 1000  # conversations
_CANDIDATES = 10
_SHARPNESS = (0.1, 4.0)


@dataclass(frozen=True, slots=True)
class MinedConversation:
    conversation: Conversation
    mined: str  # a line of another conversation, in words like this one's


@dataclass(frozen=True, slots=True)
class TrainingTurn:
    said: list[tuple[bool, str]]
    persona: Sequence[str]
    reply: str
    own_lines: set[str]  # all of the replier's, none of which is surely wrong


def train_matcher(
    source: Path, out: Path, settings: SpecialistTraining, progress: ProgressBar
) -> Table:
    rows, digest = drawn_conversations(source, settings)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"{source}: gives {len(rows)} conversations with a reply; training needs "
            f"{FEWEST_ROWS}, and does well from several thousand"
        )
    base = Matching.base_for([c.texts[-1] for c in rows[:_READ_FOR_THE_LANGUAGE]], settings)
    objective = Matching(rows, Description(kind="matcher", base=base), digest)
    return fit_specialist(objective, out, settings, progress)


class Matching(Objective[Conversation, MinedConversation]):
    """Each reply is told from the batch's other replies, the other speaker's, and mined lines."""

    english_base = ENGLISH_ENCODER
    multilingual_base = MULTILINGUAL_ENCODER
    batch_size = 16
    learning_rate = 1e-4
    rows_to_see = 2500
    fewest_epochs, most_epochs = 1, 4

    def split(
        self, share: float, seed: int
    ) -> tuple[Sequence[Conversation], Sequence[Conversation]]:
        count = max(2, held_out_count(len(self.rows), share))
        return self.rows[count:], self.rows[:count]

    def build(self, backbone: "Backbone", training: Sequence[Conversation]) -> "ReplyNetwork":
        from solution.methods.specialists.reply_network import ReplyNetwork

        self._network = ReplyNetwork(backbone)
        return self._network

    def items(self, rows: Sequence[Conversation], rng: random.Random) -> list[MinedConversation]:
        rows = rng.sample(rows, len(rows))
        groups = (rows[at : at + _MINED_AMONG] for at in range(0, len(rows), _MINED_AMONG))
        return [session for group in groups for session in _with_mined_lines(group)]

    def length(self, item: MinedConversation) -> int:
        """Lines are padded one by one, so conversations need not be alike."""
        return 0

    def loss(self, batch: Sequence[MinedConversation]) -> Any:
        import torch

        turns = [turn for session in batch for turn in _turns_of(session.conversation)]
        contexts = [lines_before_a_reply(turn.said, turn.persona) for turn in turns]
        replies = list(dict.fromkeys([*(t.reply for t in turns), *(s.mined for s in batch)]))
        texts = dict.fromkeys([*replies, *(text for lines in contexts for text, _ in lines)])
        place = {text: at for at, text in enumerate(texts)}
        roles: list[list[tuple[int, Role]]] = [
            [(place[text], role) for text, role in lines] for lines in contexts
        ]
        vectors = self._network.embed(list(texts))
        logits = self._network.logits(vectors, roles, vectors[: len(replies)])
        # A line that was said already is a copy of its own context, which any check of words finds.
        left_out = [
            [text != turn.reply and text in skipped for text in replies]
            for turn in turns
            for skipped in [turn.own_lines | {text for _, text in turn.said}]
        ]
        logits = logits.masked_fill(torch.tensor(left_out, device=logits.device), -torch.inf)
        targets = torch.tensor([place[turn.reply] for turn in turns], device=logits.device)
        return len(batch) * torch.nn.functional.cross_entropy(logits, targets)

    def evaluate(
        self, training: Sequence[Conversation], held_out: Sequence[Conversation]
    ) -> Description:
        from scipy.optimize import minimize_scalar
        from scipy.special import log_softmax

        logits = _among_random_replies(Matcher(self.description, self._network), training, held_out)
        sharpness = minimize_scalar(
            lambda by: -log_softmax(by * logits, axis=1)[:, 0].mean(), bounds=_SHARPNESS
        ).x
        precision = float(np.mean(logits[:, 0] > logits[:, 1:].max(axis=1)))  # a tie is wrong
        figures = {f"held-out precision among {_CANDIDATES} replies": precision}
        return self.description.model_copy(
            update={"signal_weights": (float(sharpness),), "held_out": figures}
        )


def _turns_of(conversation: Conversation) -> Iterator[TrainingTurn]:
    """Of both speakers."""
    lines = list(zip(conversation.speakers, conversation.texts, strict=True))
    for at in range(max(1, conversation.history), len(lines)):
        replier, reply = lines[at]
        yield TrainingTurn(
            [(speaker == replier, text) for speaker, text in lines[:at]],
            conversation.persona if replier == "B" else conversation.partner,
            reply,
            {text for speaker, text in lines if speaker == replier},
        )


def _among_random_replies(
    matcher: Matcher, training: Sequence[Conversation], held_out: Sequence[Conversation]
) -> Vector:
    """Logits of each held-out conversation's last reply, and then of others' last replies."""
    rng, logits = random.Random(0), []
    pool = held_out if len(held_out) > _CANDIDATES else [*held_out, *training[:_CANDIDATES]]
    last_lines = [conversation.texts[-1] for conversation in pool]
    for at, conversation in enumerate(held_out):
        *_, turn = _turns_of(conversation)
        rivals = rng.sample(last_lines[:at] + last_lines[at + 1 :], _CANDIDATES - 1)
        scores = matcher.scores(turn.said, [turn.reply, *rivals], turn.persona)
        # A stock reply can be drawn as its own rival, and is not wrong there.
        scores[1:][[rival == turn.reply for rival in rivals]] = -np.inf
        logits.append(scores)
    return np.array(logits)


def _with_mined_lines(conversations: Sequence[Conversation]) -> list[MinedConversation]:
    """Shared words make a wrong reply hard, and teach what a count of words cannot see."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    replies = [conversation.texts[-1] for conversation in conversations]
    queries = [conversation.texts[-2] for conversation in conversations]
    counts = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), alternate_sign=False)
    vectors = TfidfTransformer().fit_transform(counts.transform(queries + replies))
    similarity = (vectors[: len(queries)] @ vectors[len(queries) :].T).toarray()
    np.fill_diagonal(similarity, -1)
    nearest = similarity.argmax(axis=1)
    return [MinedConversation(c, replies[at]) for c, at in zip(conversations, nearest, strict=True)]
