import random
from contextlib import nullcontext
from pathlib import Path

import pytest

from solution import Assistant, InputError
from solution.methods.specialists import Matcher, read_description
from solution.training.specialists import conversations, trainer
from solution.training.specialists.matcher import train_matcher
from solution.training.specialists.settings import SpecialistTraining
from tests.support import Script, outputs, predictions, refusal, write_lines

# Each query has its own reply, with which it shares no word.
ANSWERS = {"red": "mug", "blue": "lamp", "green": "kettle", "black": "tent", "white": "backpack"}
QUICKLY = {"epochs": 25, "learning_rate": 0.01}


def sessions(path, count=80):
    chance = random.Random(0)
    pairs = chance.choices(list(ANSWERS.items()), k=count)
    Path(path).write_text("\n\n".join("\n".join(pair) for pair in pairs))
    return Path(path)


def train(source, out, step=lambda done: None, **flags):
    def progress(_):
        return nullcontext(lambda done, total: step(done))

    return dict(train_matcher(source, Path(out), SpecialistTraining(**flags), progress).rows)


@pytest.fixture(scope="module")
def matcher(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("matcher")
    train(sessions(folder / "in.txt"), folder / "out", base=base, **QUICKLY)
    return folder / "out"


def test_select_finds_replies_that_share_no_word_with_their_query(matcher):
    rows = [{"context": [query], "candidates": list(ANSWERS.values())} for query in ANSWERS]
    Script.of().run("select", write_lines("in.jsonl", rows), "--specialist", matcher)
    assert outputs() == list(range(len(ANSWERS)))
    assert predictions()[0]["source"] == "matching+specialist+likelihood"


def test_a_copy_of_the_true_reply_is_not_counted_as_a_wrong_one(matcher):
    assert read_description(matcher).held_out["held-out precision among 10 replies"] == 1


def test_it_learns_whose_line_a_reply_is(base):
    """The two speakers' lines differ in nothing but who says them."""
    chance, words = random.Random(0), list(ANSWERS.values())
    chats = [chance.sample(words, 2) for _ in range(80)]
    lines = [[f"{word} {ending}" for ending in ("red", "blue") for word in two] for two in chats]
    Path("in.txt").write_text("\n\n".join(map("\n".join, lines)))
    train(Path("in.txt"), "out", base=base, **QUICKLY)
    said = [(True, "lamp red"), (False, "mug red")]
    own, partners = Matcher.load(Path("out")).scores(said, ["lamp blue", "mug blue"])
    assert own > partners + 1


def test_a_corpus_is_trained_on_in_shards_and_resumes_within_one(base, monkeypatch):
    monkeypatch.setattr(trainer, "_ROWS_IN_MEMORY", 30)
    flags = {"base": base, "epochs": 1, "save_steps": 1}

    def interrupt(done):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(sessions("in.txt"), "resumed", interrupt, **flags)
    steps = []
    train(Path("in.txt"), "resumed", steps.append, **flags)
    train(Path("in.txt"), "whole", **flags)
    assert steps[:3] == [4, 5, 6]
    weights = [Path(out, "head.safetensors").read_bytes() for out in ("resumed", "whole")]
    assert weights[0] == weights[1]


def test_a_large_corpus_is_drawn_from_throughout(monkeypatch):
    monkeypatch.setattr(conversations, "_MOST_CONVERSATIONS", 20)
    Path("in.txt").write_text("\n\n".join(f"hello\n{n}" for n in range(100)))
    for limit, count in ((None, 20), (50, 50)):
        rows, _ = conversations.drawn_conversations(Path("in.txt"), SpecialistTraining(limit=limit))
        numbers = {int(row.texts[-1]) for row in rows}
        assert (len(numbers), max(numbers) > 75) == (count, True)


def test_what_cannot_be_used_is_refused(matcher, tagger_folder):
    assert "training needs 10" in refusal("train", "matcher", sessions("few.txt", 3), "--out", "o")
    choices = write_lines("in.jsonl", [{"context": ["red"], "candidates": ["mug", "lamp"]}])
    assert "`train matcher`" in refusal("select", choices, "--specialist", tagger_folder)
    with pytest.raises(InputError, match="none to choose from"):
        Assistant(specialist=matcher)
