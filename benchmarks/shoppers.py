"""The shopping assistant on real shoppers' turns, beside the two nearest products.

    python -m benchmarks.shoppers DATA/shoppers test --out runs/shoppers.jsonl [--others N] [--model M]

Every other conversation is in the `develop` half. Each turn is answered after the conversation as
the two people had it, so that its label holds whatever was replied before. A list is right if all
of it is, and it has two products where the shop has two. The run resumes from --out.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

import orjson

from solution.chatbot.catalog import Catalog
from solution.cli.terminal import show_table
from solution.client.skills import ChatSettings, start_chat
from solution.engine.contract import Message
from solution.files.records import read_records
from solution.methods.encoder import load_encoder
from solution.methods.pick import best_first
from solution.methods.talk import Talk
from solution.resources import SAMPLES
from solution.runs.scorecard import Table
from solution.runs.solver import Solver
from solution.settings import ENGLISH_ENCODER

LABELS = Path(__file__).with_name("shopper_labels.txt")
HALVES = ("develop", "test")
Result = dict[str, Any]


@dataclass(frozen=True)
class LabelledTurn:
    name: str
    messages: tuple[Message, ...]
    label: str

    @property
    def is_request(self) -> bool:
        return self.label.startswith(("list", "none"))

    def marked(self, sign: str = "") -> set[int]:
        words = (word[len(sign) :] for word in self.label.split() if word.startswith(sign))
        return {int(word) for word in words if word.isdigit()}

    def is_right(self, shown: Sequence[int]) -> bool:
        owed = self.marked()
        is_enough = len(shown) >= min(2, len(owed)) and (not owed or bool(owed & set(shown)))
        return is_enough and set(shown) <= owed | self.marked("?")

    def is_broken(self, shown: Sequence[int], catalog: Catalog) -> bool:
        too_dear = any(catalog.lowest[at] > most for at in shown for most in self.marked("<="))
        return too_dear or bool(self.marked("!") & set(shown))


def labelled_turns(folder: Path, half: str) -> Iterator[LabelledTurn]:
    lines = (line.split(": ") for line in LABELS.read_text().splitlines() if line[0] != "#")
    labels = {int(number): turns.split("; ") for number, turns in lines}
    conversations = [record.value for record in read_records(folder / "conversations.jsonl")]
    for conversation in conversations[HALVES.index(half) :: 2]:
        spoken = groupby(conversation["messages"], lambda message: message["role"])
        messages = [Message(role, "\n".join(m["content"] for m in run)) for role, run in spoken]
        ends = [at + 1 for at, message in enumerate(messages) if message.role == "user"]
        number = conversation["number"]
        for turn, (end, label) in enumerate(zip(ends, labels[number], strict=True)):
            yield LabelledTurn(f"{number}.{turn}", tuple(messages[:end]), label)


def answered(solver: Solver[Talk], turn: LabelledTurn, catalog: Catalog) -> Result:
    [reply] = solver.solve_in_order([Talk(turn.messages)])
    shown = [catalog.by_name[card["name"]] for card in reply.details["cards"]]
    kept = {name: reply.details.get(name) for name in ("method", "planned", "dropped", "tokens")}
    about = {"turn": turn.name, "reply": reply.output, "shown": shown, "marks": reply.marks}
    return about | {"seconds": reply.seconds, "error": reply.details.get("error")} | kept


def nearest_two(turn: LabelledTurn, catalog: Catalog, messages: int) -> Result:
    query = " ".join([m.content for m in turn.messages if m.role == "user"][-messages:])
    texts = list(map(catalog.text, range(len(catalog))))
    return {"shown": best_first(load_encoder(ENGLISH_ENCODER).cosines([query], texts)[0])[:2]}


def score_table(turns: list[LabelledTurn], results: dict[str, Result], catalog: Catalog) -> Table:
    requests = [turn for turn in turns if turn.is_request]
    systems = {"the assistant": [results[turn.name] for turn in requests]}
    for count in (1, 2, 3):
        name = f"the nearest two to the last {count} messages"
        systems[name] = [nearest_two(turn, catalog, count) for turn in requests]
    rows = []
    for name, answers in systems.items():
        pairs = list(zip(requests, answers, strict=True))
        stocked = [(turn, answer) for turn, answer in pairs if turn.marked()]
        counts = [
            [turn.is_right(answer["shown"]) for turn, answer in pairs],
            [turn.is_right(answer["shown"]) for turn, answer in stocked],
            [answer.get("method") == "no_match" for _, answer in stocked],
            [turn.is_broken(answer["shown"], catalog) for turn, answer in pairs],
        ]
        rows.append([name, *(f"{sum(count)} of {len(count)}" for count in counts)])
    seconds = median(results[turn.name]["seconds"] for turn in turns)
    headings = ("", "right", "right, of what is in stock", "wrongly denied", "limits broken")
    return Table(f"{len(turns)} turns, at a median of {seconds:.1f} s", headings, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("half", choices=HALVES)
    parser.add_argument("--out", type=Path, required=True, help="Every turn, with its reply.")
    parser.add_argument(
        "--others", type=int, help="A seeded sample of the turns that are no request."
    )
    parser.add_argument("--model")
    parser.add_argument("--backend")
    given = parser.parse_args()
    turns = list(labelled_turns(given.folder, given.half))
    others = [turn for turn in turns if not turn.is_request]
    chosen = random.Random(0).sample(others, len(others))[: given.others]
    turns = [turn for turn in turns if turn.is_request or turn in chosen]
    lines = given.out.read_bytes().splitlines() if given.out.exists() else []
    results = {result["turn"]: result for result in map(orjson.loads, lines)}
    feed = given.folder / "catalog.csv"
    catalog = Catalog(feed)
    if left := [turn for turn in turns if turn.name not in results]:
        settings = ChatSettings.load(
            catalog=feed, policies=SAMPLES / "policies.md", model=given.model, backend=given.backend
        )
        with closing(start_chat(settings)) as solver, given.out.open("ab", buffering=0) as file:
            for turn in left:
                results[turn.name] = answered(solver, turn, catalog)
                file.write(orjson.dumps(results[turn.name], option=orjson.OPT_APPEND_NEWLINE))
    show_table(score_table(turns, results, catalog))


if __name__ == "__main__":
    main()
