import random
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from solution import InputError
from solution.emotion.classifier import EmotionClassifier
from solution.methods.specialists import read_description
from solution.training.emotion import command
from solution.training.emotion.command import EmotionTraining, train_emotion
from tests.support import refusal, shoptalk

WORDS = ["mug", "lamp", "kettle", "tent", "backpack", "red"]
QUICKLY = {"epochs": 8, "learning_rate": 0.002}


def labelled(path, words=WORDS):
    chance = random.Random(0)
    rows = (
        f"{word} {chance.randrange(99)}\t{n}\n" for n, word in enumerate(words) for _ in range(40)
    )
    Path(path).write_text("".join(rows))
    return Path(path)


def train(source, out, step=lambda done: None, **flags):
    def progress(_):
        return nullcontext(lambda done, total: step(done))

    tables = train_emotion(source, Path(out), EmotionTraining(**flags), progress)
    return dict(tables[-1].rows)


def labels_of(folder):
    return EmotionClassifier.load(Path(folder)).probabilities(WORDS).argmax(axis=1).tolist()


@pytest.fixture(scope="module")
def trained(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("emotion")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "_FEWEST_TO_FINE_TUNE", 200)
        figures = train(labelled(folder / "in.tsv"), folder / "out", base=base, **QUICKLY)
    return folder / "out", figures


def test_enough_texts_fine_tune_the_encoder_and_it_has_a_say(trained):
    folder, figures = trained
    assert figures["held-out macro-F1, encoder"] > 0.8
    classifier = EmotionClassifier.load(folder)
    assert classifier.fine_tuned.logits(WORDS).argmax(axis=1).tolist() == list(range(6))
    assert (classifier.probabilities(WORDS) != classifier.probabilities(WORDS, quick=True)).all()
    assert "1.000" in shoptalk("classify", labelled("in.tsv"), "--classifier", folder).stdout


def test_training_again_resumes_and_replaces_the_classifier(trained, base):
    shutil.copytree(trained[0], "out")
    source, steps = labelled("in.tsv", WORDS[::-1]), []
    flags = {"base": base, "fine_tune": True, "save_steps": 5, **QUICKLY}

    def interrupt(done):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(source, "out", interrupt, **flags)
    assert labels_of("out") == [0, 1, 2, 3, 4, 5]
    train(source, "out", steps.append, **flags)
    assert (steps[0], labels_of("out")) == (6, [5, 4, 3, 2, 1, 0])
    train(source, "out", plain=True)
    assert {path.name for path in Path("out").iterdir()} == {"classifier.json", "weights.npz"}


def test_what_cannot_be_fine_tuned_or_read_is_refused(trained):
    few = labelled("few.tsv", WORDS[:2])
    assert "40 texts of each" in refusal("train", "emotion", few, "--fine-tune", "--out", "x")
    shutil.copytree(trained[0], "out")
    with pytest.raises(InputError, match="a part of a classifier"):
        read_description(Path("out/fine-tuned-encoder"))
    Path("out/fine-tuned-encoder/head.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match="missing or damaged"):
        EmotionClassifier.load(Path("out"))
