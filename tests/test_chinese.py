import itertools
import json
from pathlib import Path

import pytest

from solution.emotion.classifier import EmotionClassifier
from solution.multiturn.bleu import bleu
from tests.support import (
    SAMPLES,
    SMALL_MODEL,
    Script,
    outputs,
    predictions,
    read_lines,
    refusal,
    shoptalk,
    summary,
    write_lines,
)

POSTS, PAIRS, LABELLED = (
    SAMPLES / f"emotion_{name}" for name in ("posts.json", "pairs.json", "labelled.tsv")
)
SESSIONS, CORPUS = SAMPLES / "sessions.txt", SAMPLES / "sessions_train.txt"
PASSES_PROBE = ["Reply in Chinese", "我很好，谢谢。"]


def chinese_script(*writes, **script):
    return Script.of(writes=[PASSES_PROBE, *writes], **script)


@pytest.fixture
def classifier():
    shoptalk("train", "emotion", LABELLED, "--out", "classifier")
    return Path("classifier")


def test_a_model_without_chinese_answers_from_the_corpus_and_says_so_once(classifier):
    shoptalk("train", "emotion", PAIRS, "--plain", "--out", "second")
    flags = (
        "--corpus",
        PAIRS,
        "--corpus",
        CORPUS,
        "--classifier",
        classifier,
        "--second-classifier",
        "second",
    )
    done = Script.of().run("emotion", POSTS, *flags, "--emotion", "sADness", "--emotion", 5)
    assert done.stderr.count("does not write Chinese") == 1
    assert [(p["emotion"], p["source"]) for p in predictions()] == [
        (2, "corpus"),
        (5, "corpus"),
    ] * 2
    assert (outputs()[0], outputs()[3]) == ("下雪了我却回不了家，好难过", "哈哈，吃火锅最高兴了")
    assert summary()["score"] == 1
    first, second = (json.loads(Path(f"out/nlpcc_run_{n}.json").read_text()) for n in (1, 2))
    assert first[0] == [["外面 下雪 了 ， 好 冷", 0], [outputs()[0], 2]]
    assert all(a[0] == b[0] and a[1] != b[1] for a, b in zip(first, second, strict=True))
    assert len(json.loads(Path("out/run.json").read_text())["drew_on"]["corpus"]) == 2


def test_the_picking_classifier_is_never_the_proof(classifier):
    flags = ("--corpus", PAIRS, "--classifier", classifier)
    Script.of().run("emotion", POSTS, *flags)
    assert (summary()["score"], summary()["samples"]) == (None, 10)
    assert "proves nothing" in refusal("emotion", POSTS, *flags, "--second-classifier", classifier)


@pytest.mark.parametrize(("task", "file"), [("emotion", POSTS), ("reply", SESSIONS)])
def test_with_no_chinese_and_no_corpus_a_model_is_named(task, file):
    assert "SmolLM3-3B" in refusal(task, file, *Script.of().flags, code=1)


def test_the_probe_finds_out_a_real_small_model():
    assert "does not write Chinese" in refusal("reply", SESSIONS, "--model", SMALL_MODEL, code=1)


@pytest.mark.parametrize("flags", [(), ("--plain",)])
def test_a_model_that_translates_its_probe_and_mentions_the_poster_writes_chinese(flags):
    glossed = ["Reply in Chinese", "我去爬山了。(At the weekend, I went climbing in the hills)"]
    script = Script.of(writes=[glossed, ["帖子", "@微博用户：真让人难过"]])
    script.run("emotion", POSTS, "--emotion", 2, "--limit", 1, *flags)
    assert (outputs(), predictions()[0]["marks"]) == (["真让人难过"], [])


def test_an_emotional_reply_that_quotes_the_post_loses_to_one_that_does_not():
    script = chinese_script(["帖子", ["外面下雪了，难过", "回不了家，想哭"]])
    script.run("emotion", POSTS, "--emotion", 2, "--limit", 1)
    assert outputs() == ["回不了家，想哭"]


def test_the_model_writes_and_judges_emotional_replies():
    script = chinese_script(
        ["帖子", ["So sad!", "好\ufffd难过", "下雪天真让人难过"]], prefer=["Sadness", "2"]
    )
    script.run("emotion", POSTS, "--emotion", 2, "--limit", 1)
    assert (outputs(), predictions()[0]["source"]) == (["下雪天真让人难过"], "model")
    assert summary()["metrics"]["model_judged_score_0_to_2"] == 2


@pytest.mark.parametrize(("task", "file"), [("emotion", POSTS), ("reply", SESSIONS)])
@pytest.mark.parametrize("flags", [(), ("--plain",)])
def test_english_is_never_given_as_a_reply(task, file, flags):
    chinese_script().run(task, file, "--limit", 1, *flags)
    assert "fallback" in predictions()[0]["marks"]
    assert not any(character.isascii() for character in outputs()[0])


def test_reply_reads_the_whole_context_but_not_the_reference():
    script = chinese_script(["中午吃饭了吗", "我想吃牛肉面"])
    script.run("reply", SESSIONS, "--with-replies", "--limit", 1, "--bleu-unit", "word")
    assert "牛肉面" not in script.logged("prompt")[-1]
    assert summary()["metrics"]["bleu_4"] == pytest.approx(1)
    assert "jieba" in summary()["metrics"]["tokenisation"]


@pytest.mark.parametrize("unit", ["character", "word"])
def test_identical_short_strings_score_in_full(unit):
    assert [bleu(["好 的"], ["好的"], order, unit) for order in (1, 4)] == pytest.approx([1, 1])
    assert bleu(["不行"], ["好的"], 2, unit) == 0


def test_split_and_unsplit_text_give_the_same_replies():
    for name, path in (("in.txt", SESSIONS), ("corpus.txt", CORPUS)):
        Path(name).write_text(" ".join(path.read_text()))
    Script.of().run("reply", SESSIONS, "--corpus", CORPUS, out="unsplit")
    Script.of().run("reply", "in.txt", "--corpus", "corpus.txt")
    assert outputs() == outputs("unsplit")


def test_an_index_is_built_once():
    notes = [
        Script.of().run("select", SAMPLES / "select.jsonl", "--corpus", CORPUS, out=out).stderr
        for out in "ab"
    ]
    assert ["indexing" in note for note in notes] == [True, False]
    assert outputs("a") == outputs("b")
    assert outputs("a")[:2] == [0, 1]


def test_select_trusts_a_model_that_knows_chinese():
    chinese_script(prefer=["电脑"], scoring="labels").run("select", SAMPLES / "select.jsonl")
    assert outputs() == [3, 3, 3]


def test_select_shortlists_where_each_candidate_costs_the_prompt_again():
    row = {"context": ["吃面吗"], "candidates": [f"好的{word}" for word in "甲乙丙丁戊己庚辛"]}
    for scoring, marks in (("reread", ["shortlisted"]), ("packed", [])):
        chinese_script(scoring=scoring).run("select", write_lines("in.jsonl", [row]), out=scoring)
        assert [(p["source"], p["marks"]) for p in predictions(scoring)] == [
            ("matching+likelihood", marks)
        ]


def test_select_sets_the_context_against_an_unknown_turn_in_the_same_language():
    script = chinese_script()
    script.run(
        "select", write_lines("in.jsonl", [{"context": ["吃面吗"], "candidates": ["好", "不"]}])
    )
    alone, after = script.logged("prompt")[-2:]
    assert after.endswith("甲：吃面吗\n乙：")
    assert alone == after.replace("吃面吗", "……")


def test_a_reply_is_one_whole_text_of_the_corpus_or_the_model():
    Script.of().run("reply", SESSIONS, "--with-replies", "--corpus", CORPUS, out="retrieved")
    assert set(outputs("retrieved")) <= set(CORPUS.read_text().replace(" ", "").splitlines())
    script = chinese_script(["朋友：", "那就一起去吧"])
    script.run("reply", SESSIONS, "--with-replies", "--corpus", CORPUS)
    assert set(outputs()) == {"那就一起去吧"}
    assert any(prompt.count("我：") > 4 for prompt in script.logged("prompt"))


@pytest.mark.parametrize("borrowed", ["你在哪个学校？我还没想好呢", "哪个学校都挺好的"])
def test_a_candidate_that_borrows_from_the_context_loses(borrowed):
    Path("in.txt").write_text("好久不见\n你在哪个学校\n")
    chinese_script(["朋友：", [borrowed, "已经毕业了"]]).run("reply", "in.txt")
    assert outputs() == ["已经毕业了"]


@pytest.mark.parametrize(("scoring", "reply"), [("packed", "已经毕业了"), ("labels", "还在读书呢")])
def test_the_likeliest_candidate_wins_where_the_engine_can_score_it(scoring, reply):
    Path("in.txt").write_text("好久不见\n你在哪个学校\n")
    candidates = ["朋友：", ["还在读书呢", "已经毕业了"]]
    chinese_script(candidates, prefer=["已经毕业了"], scoring=scoring).run("reply", "in.txt")
    assert outputs() == [reply]


def test_quotation_marks_inside_a_reply_stay_in_pairs():
    for out, written in (("inside", "那就说“好”"), ("around", "“那就说好”")):
        chinese_script(["朋友：", written]).run("reply", SESSIONS, "--limit", 1, out=out)
    assert outputs("inside") + outputs("around") == ["那就说“好”", "那就说好"]


def test_select_uses_a_real_models_likelihood():
    row = {"context": ["What is the capital of France?"], "candidates": ["My dog barks.", "Paris."]}
    shoptalk(
        "select",
        write_lines("in.jsonl", [row]),
        "--model",
        SMALL_MODEL,
        "--encoder",
        "none",
        "--out",
        "out",
    )
    dog, paris = predictions()[0]["signals"]["likelihood"]
    assert paris > dog


@pytest.mark.parametrize("flags", [(), ("--plain",)])
def test_the_order_of_candidates_does_not_matter_even_in_ties(flags):
    orders = list(itertools.permutations("甲乙丙"))
    rows = [{"context": ["你好"], "candidates": order} for order in orders]
    Script.of().run("select", write_lines("in.jsonl", rows), *flags)
    assert len({order[picked] for order, picked in zip(orders, outputs(), strict=True)}) == 1


def test_tab_separated_groups_and_their_metrics():
    groups = {"吃 了 吗": "0100", "冷 吗": "0011", "在 吗": "0000"}
    lines = [
        f"{label}\t你好\t{query}\t回答{at}\n"
        for query, labels in groups.items()
        for at, label in enumerate(labels)
    ]
    Path("in.txt").write_text("".join(lines))
    answers = [{"id": n, "output": 1, "ranking": [1, 2, 0, 3]} for n in range(3)]
    shoptalk("score", "select", "in.txt", write_lines("answers.jsonl", answers), "--out", "out")
    assert summary()["metrics"] == {
        "precision": 0.5,
        "recall_at_2": 0.75,
        "recall_at_5": 1,
        "mrr": 0.75,
        "left_out_with_no_true_reply": 1,
    }


def test_classify_scores_and_relabels(classifier):
    assert "macro F1" in shoptalk("classify", LABELLED, "--classifier", classifier).stdout
    noisy = write_lines("noisy.json", [[[["收到礼物好开心", 4], ["他走了，我心里好难过", 1]]]])
    shoptalk("classify", noisy, "--classifier", classifier, "--out", "clean.json")
    assert json.loads(Path("clean.json").read_text()) == [
        [["收到礼物好开心", 5], ["他走了，我心里好难过", 2]]
    ]
    Path("texts.txt").write_text("随便\n")
    assert (
        "Anger" in shoptalk("classify", "texts.txt", *Script.of(prefer=["Anger"]).flags[:4]).stdout
    )


def test_a_stacked_classifier_survives_saving():
    rows = LABELLED.read_text().splitlines()
    Path("many.tsv").write_text(
        "Text\tLabel\n" + "".join(f"{n}{row}\n" for n in range(8) for row in rows)
    )
    shoptalk("train", "emotion", "many.tsv", "--encoder", "none", "--out", "stacked")
    found = EmotionClassifier.load(Path("stacked")).probabilities(["真 让 人 讨厌", "今天真高兴"])
    assert found.argmax(axis=1).tolist() == [3, 5]


def test_bad_input_is_named():
    assert "Happiness" in refusal("emotion", POSTS, "--emotion", "joy")
    Path("bad.tsv").write_text("好\t1\n坏\t9\n")
    assert "bad.tsv, line 2: field 'label'" in refusal("train", "emotion", "bad.tsv", "--out", "x")
    row = {"context": ["好"], "candidates": ["甲", "乙"], "answer": 2}
    assert "line 1: field 'answer'" in refusal("select", write_lines("in.jsonl", [row]))


@pytest.mark.parametrize("line", ["{}\t你好\t{}\t\t\n", '"{}"\t"你好"\t"{}"\n', "{}.0\t你好\t{}\n"])
def test_select_reads_tabbed_lines_as_spreadsheets_save_them(line):
    Path("in.tsv").write_text(line.format(0, "再见") + line.format(1, "你也好"))
    Script.of().run("select", "in.tsv")
    assert read_lines("out/samples.jsonl") == [
        {"context": ["你好"], "candidates": ["再见", "你也好"], "answer": 1}
    ]


def test_select_refuses_a_line_that_belongs_to_no_group():
    Path("in.tsv").write_text("1\t嗨\t你好\t你也好\n0\t嗨\t你好\t再见\n0\t嗨\t你好\t\n")
    assert "line 3: no line beside it" in refusal("select", "in.tsv", *Script.of().flags)


@pytest.mark.parametrize(("task", "file"), [("emotion", POSTS), ("reply", SESSIONS)])
def test_plain_is_zero_shot_and_cleaned_up(task, file):
    script = chinese_script(["我：", "回复：“真是太好了”"], ["帖子", "回复：“真是太好了”"])
    script.run(task, file, "--limit", 1, "--plain")
    assert outputs() == ["真是太好了"]
    assert script.logged("prompt")[-1].count("\n\n") <= 2
