import json
import subprocess
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
import torch
import transformers
from safetensors.torch import load_file

from solution.engine.hub import load_pretrained
from solution.shop.evaluation.files import read_shop
from solution.shop.examples import labelled_examples
from solution.training.encoding import IGNORED, encode_examples
from solution.training.merge import merge_adapter
from solution.training.training_examples import read_training_examples
from tests.support import (
    SAMPLES,
    SMALL_MODEL,
    choice,
    command,
    predictions,
    read_lines,
    refusal,
    shoptalk,
    wait_until,
    write_lines,
)


@pytest.fixture(scope="module")
def tokenizer():
    return load_pretrained(transformers.AutoTokenizer.from_pretrained, SMALL_MODEL)


def test_training_uses_the_prompts_of_answering_with_loss_on_the_answer(tokenizer):
    file = write_lines(
        "in.jsonl", [choice(), {"input_field": "Explain 'Mug'.", "output_field": "A cup."}]
    )
    examples = [example for row in read_training_examples(file, None) for example in row]
    shown = [json.loads(line)["prompt"] for line in shoptalk("prompts", file).stdout.splitlines()]
    assert [example.prompt.as_text() for example in examples] == shown
    learnt = [
        [token for token in row["labels"] if token != IGNORED]
        for row in encode_examples(examples, tokenizer, 512)
    ]
    assert tokenizer.batch_decode(learnt) == ["2", "A cup.<|im_end|>"]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("persona.json", "Long, but good"),
        ("persona_corpus.txt", "i am doing well"),
        ("emotion_pairs.json", "雪大概"),
        ("sessions_train.txt", "累是累"),
    ],
)
def test_dialogue_files_give_examples(name, answer):
    assert read_training_examples(SAMPLES / name, None)[0][0].answer.startswith(answer)


def test_lora_resumes_learns_merges_and_serves(tokenizer):
    torch.manual_seed(0)
    shape = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "initializer_range": 0.2,
    }
    transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=len(tokenizer), **shape)
    ).save_pretrained("base")
    tokenizer.save_pretrained("base")
    file = write_lines("in.jsonl", [choice(f"Fruit {n}?") for n in range(40)])
    arguments = (
        "train",
        "lora",
        file,
        "--model",
        "base",
        "--batch-size",
        1,
        "--epochs",
        2,
        "--save-steps",
        5,
        "--learning-rate",
        0.01,
        "--out",
        "adapter",
    )
    first = subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL)
    wait_until(Path("adapter/checkpoints/checkpoint-10").exists, 300)
    first.kill()
    first.wait()
    shoptalk(*arguments)
    results = json.loads(Path("adapter/training.json").read_text())["results"]
    assert results["resumed from"].startswith("checkpoint-")
    assert results["validation loss after"] < results["validation loss before"] / 2
    assert "another rank" in refusal(*arguments, "--rank", 4)

    shoptalk("train", "merge", "adapter", "--weight", 0.5, "--out", "half")
    merge_adapter(Path("adapter"), Path("whole"), 1.0, None)
    base, half, whole = (
        load_file(f"{name}/model.safetensors")["model.layers.0.mlp.up_proj.weight"]
        for name in ("base", "half", "whole")
    )
    assert not torch.equal(base, whole)
    torch.testing.assert_close(half, (base + whole) / 2)
    shoptalk(
        "shop",
        file,
        "--model",
        "base",
        "--adapter",
        "adapter",
        "--encoder",
        "none",
        "--limit",
        1,
        "--out",
        "out",
    )
    assert predictions()[0]["signals"]["label"][2] > -0.05


def test_esci_becomes_relevance_questions_and_graded_rankings():
    judged = [
        {"query": "mug", "product_id": f"p{n}", "esci_label": label, "split": "train"}
        for n, label in enumerate("EEEESCI")
    ]
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([*judged, judged[0] | {"query": "held", "split": "test"}]),
        "examples.parquet",
    )
    Path("products.csv").write_text(
        "product_id,product_title\n"
        + "".join(f"{r['product_id']},{r['esci_label']} {r['product_id']}\n" for r in judged)
    )
    assert "--products" in refusal("convert", "esci", "examples.parquet", "--out", "rows.jsonl")
    shoptalk(
        "convert", "esci", "examples.parquet", "--products", "products.csv", "--out", "rows.jsonl"
    )
    relevance, ranking = labelled_examples(read_shop(Path("rows.jsonl")))
    assert (
        relevance.text.removeprefix("It is ").removeprefix("an ").removeprefix("a ")[0].upper()
        == relevance.question.passages[1][0]
    )
    grades = {
        option.text[0]: gain
        for option, gain in zip(ranking.question.options, ranking.reference, strict=True)
    }
    assert grades == {"E": 1, "S": 0.1, "C": 0.01, "I": 0}


def test_ecinstruct_becomes_rows_of_the_right_types():
    rows = [
        {"input": "Fine.", "options": '["A: positive", "B: negative"]', "output": "B: negative"},
        {
            "input": '{"query": "mug", "product options": ["A: cup", "B: mug", "C: hat"]}',
            "options": "null",
            "output": "B,A,C",
        },
        {"input": '{"question": "Is it red?"}', "options": None, "output": "It is blue."},
        {"input": "Fine.", "options": '["A: x", "B: y"]', "output": "Z"},
    ]
    done = shoptalk(
        "convert",
        "ecinstruct",
        write_lines("in.jsonl", [{"instruction": "Do it."} | row for row in rows]),
        "--out",
        "rows.jsonl",
    )
    assert [row["output_field"] for row in read_lines("rows.jsonl")] == [
        1,
        [0.1, 1, 0.01],
        "It is blue.",
    ]
    assert len(labelled_examples(read_shop(Path("rows.jsonl")))) == 3
    assert "left out" in done.stdout
