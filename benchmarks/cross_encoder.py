"""A cross-encoder beside the matcher's bi-encoder, each trained for the same CPU time.

    python -m benchmarks.cross_encoder CONVERSATIONS [--limit 1500]

The cross-encoder reads a context with each candidate, so it sees fewer replies in that time.
"""

import argparse
import random
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import torch

from solution.methods.specialists import read_description
from solution.methods.specialists.backbone import Backbone
from solution.persona.files import read_dialogues
from solution.training.specialists.conversations import SpooledConversations
from solution.training.specialists.fitting import held_out_count
from solution.training.specialists.matcher import (
    Matching,
    TrainingTurn,
    among_random_replies,
    precision,
    scored,
    train_matcher,
    turns_of,
)
from solution.training.specialists.settings import SpecialistTraining

TURNS_A_BATCH, CANDIDATES_A_TURN, LINES_READ, MOST_TOKENS = 8, 4, 3, 128


def scores(
    backbone: Backbone, head: torch.nn.Module, turn: TrainingTurn, replies: list[str]
) -> torch.Tensor:
    context = " / ".join([*turn.persona, *(text for _, text in turn.said[-LINES_READ:])])
    pairs = backbone.tokenizer.encode_batch([(context, reply) for reply in replies])
    return torch.as_tensor(head(backbone.embed([pair.ids for pair in pairs]))[:, 0] * 20)


def cross_precision(rows: SpooledConversations, base: str, seconds: float, share: float) -> float:
    count, chance = held_out_count(len(rows), share), random.Random(0)
    turns = [turn for conversation in rows[count:] for turn in turns_of(conversation)]
    backbone = Backbone.pretrained(base).train()
    backbone.tokenizer.enable_truncation(MOST_TOKENS, direction="left")
    head = torch.nn.Linear(backbone.width, 1)
    optimizer = torch.optim.AdamW([*backbone.parameters(), *head.parameters()])
    started = time.process_time()
    while (done := (time.process_time() - started) / seconds) < 1:
        optimizer.param_groups[0]["lr"] = Matching.learning_rate * min(10 * done, (1 - done) / 0.9)
        for turn in chance.sample(turns, TURNS_A_BATCH):
            wrong = [other.reply for other in chance.sample(turns, CANDIDATES_A_TURN - 1)]
            torch.autograd.backward(
                -scores(backbone, head, turn, [turn.reply, *wrong]).log_softmax(0)[0]
            )
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
        optimizer.step()
        optimizer.zero_grad()
    backbone.eval()
    with torch.no_grad():
        asked = list(among_random_replies(rows[count:], rows[:count]))
        return precision(scored(asked, lambda *one: scores(backbone, head, *one).cpu().numpy()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--limit", type=int, default=1500)
    arguments = parser.parse_args()
    settings = SpecialistTraining(limit=arguments.limit, epochs=1, validation=0.2)
    times: list[float] = []

    def progress(stage: str) -> nullcontext:  # type: ignore[type-arg]
        return nullcontext(lambda *_: times.extend([time.process_time()] * (stage == "training")))

    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as spool:
        train_matcher(arguments.conversations, Path(folder), settings, progress)
        description, seconds = read_description(Path(folder)), times[-1] - times[0]
        print(f"the bi-encoder, after {seconds:.0f} s: {description.held_out}")
        corpus = SpooledConversations.write(read_dialogues(arguments.conversations), spool)
        rows = corpus.shuffled(settings.seed)[: settings.limit]
        found = cross_precision(rows, description.base, seconds, settings.validation)
    print(f"the cross-encoder, on the same held-out replies: {found:.3f}")


if __name__ == "__main__":
    main()
