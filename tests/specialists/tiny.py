"""An encoder so small that it learns the sample products in a second or two."""

import csv
import re
import string
from contextlib import nullcontext
from pathlib import Path

from solution.training.specialists.categorize import train_categorize
from solution.training.specialists.extract import train_extract
from solution.training.specialists.settings import ClassifierTraining, TaggerTraining
from tests.support import SAMPLES

LABELLED, PRODUCTS = SAMPLES / "products_labelled.csv", SAMPLES / "products.csv"
QUICKLY = {"epochs": 12, "learning_rate": 0.01}


def tiny_encoder(folder, width=32):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = re.findall(r"[a-z]+|\d+", (LABELLED.read_text() + PRODUCTS.read_text()).lower())
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation]
    tokens += [*sorted({w for w in words if not re.fullmatch(r"0\d{3}", w)}), "##l", "##ml", "##cm"]
    BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=128,
    )
    model = BertModel(config)
    torch.nn.init.normal_(model.get_input_embeddings().weight, std=0.2)
    model.save_pretrained(folder)
    return str(folder)


def train(kind, source, out, step=lambda label, done: None, **flags):
    """In this process, which saves importing PyTorch again. Returns the printed figures."""
    command, settings = {
        "extract": (train_extract, TaggerTraining),
        "categorize": (train_categorize, ClassifierTraining),
    }[kind]

    def progress(label):
        return nullcontext(lambda done, total: step(label, done))

    return dict(
        command(Path(source), Path(out), settings.load(text="title", **flags), progress).rows
    )


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows, **dialect):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)
