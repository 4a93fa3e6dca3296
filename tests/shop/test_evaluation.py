import math
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import solution
from parsers import ShoppingBenchTaskParsers
from solution.persona.metrics import bleu4, word_f1
from solution.shop.answers.outputs import parse_output, write_entities, write_picks, write_text
from solution.shop.evaluation.metrics import entity_counts, sample_score
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Kind, Option, Question
from tests.support import ROOT, read_lines, summary, write_lines

CASES = ROOT / "tests" / "cases"
OTHER_METRICS = {
    "micro f1 counts": lambda *pair: list(entity_counts(*pair)),
    "persona word f1": word_f1,
    "persona bleu": bleu4,
}


@pytest.mark.parametrize(
    "kind", ["multichoice", "ranking", "retrieval", "named_entity_recognition", "generation"]
)
def test_parsers_equal_the_official_ones(kind):
    cases = read_lines(CASES / "parser_cases.jsonl")
    assert [ShoppingBenchTaskParsers(kind).parse(case["response"]) for case in cases] == [
        case[kind] for case in cases
    ]


@pytest.mark.parametrize(
    "case", read_lines(CASES / "metric_cases.jsonl"), ids=lambda case: case["metric"]
)
def test_metrics_equal_the_official_ones(case):
    pair = case["prediction"], case["reference"]
    found = (
        OTHER_METRICS[case["metric"]](*pair)
        if case["metric"] in OTHER_METRICS
        else sample_score(case["metric"], *pair)
    )
    assert found == pytest.approx(case["score"], rel=1e-4, abs=1e-15)


def written(kind, labels, count=1):
    options = tuple(Option(label, "") for label in labels)
    return write_picks(Question("", kind, "", options=options, count=count), range(len(labels)))


@given(st.permutations(range(12)))
def test_a_choice_reads_as_the_best_option_that_can_be_written(order):
    assert parse_output(Kind.CHOICE, written(Kind.CHOICE, order)) == next(
        n for n in order if n < 10
    )


@given(st.permutations(range(1, 6)))
def test_a_ranking_reads_as_written(order):
    assert parse_output(Kind.RANKING, written(Kind.RANKING, order, 5)) == order


@given(st.lists(st.integers(0, 99), min_size=1, unique=True))
def test_a_retrieval_reads_as_its_best_three(order):
    assert parse_output(Kind.RETRIEVAL, written(Kind.RETRIEVAL, order, 3)) == order[:3]


@given(
    st.lists(
        st.text("ab ,'\"[]\\\n木1", min_size=1).map(str.strip).filter(bool), unique=True, max_size=5
    )
)
def test_entities_read_as_written(entities):
    assert parse_output(Kind.ENTITIES, write_entities(entities)) == entities


@given(st.text())
def test_text_reads_as_written_on_one_line(text):
    assert parse_output(Kind.GENERATION, write_text(text)) == write_text(text)
    assert "\n" not in write_text(text)


def test_means_are_over_tasks_and_f1_counts_are_summed():
    pick = {"input_field": "?", "metric": "accuracy", "output_field": 1}
    entities = {"input_field": "?", "metric": "micro f1", "task_name": "entities", "track": "b"}
    rows = [pick | {"task_name": "big", "track": "a"}] * 3 + [
        pick | {"task_name": "small", "track": "a"}
    ]
    rows += [entities | {"output_field": ["x", "y", "z"]}, entities | {"output_field": ["w"]}]
    result = scored(write_lines("in.jsonl", rows), [1, "1", "1", "0", "x, y, z", "v"])
    assert summary()["metrics"]["tracks"] == {"a": 0.5, "b": 0.75}
    assert summary()["metrics"]["mean_over_samples"] == pytest.approx(4 / 6)
    assert result.score == pytest.approx((1 + 0 + 0.75) / 3)


def test_only_three_items_count_towards_the_hit_rate():
    assert sample_score("hit rate@3", [1, 2, 3, 4], [3, 4]) == 0.5


def scored(path, outputs):
    answers = [{"id": at, "output": output} for at, output in enumerate(outputs)]
    return solution.score("shop", path, write_lines("answers.jsonl", answers), out="out")


def test_identical_chinese_scores_in_full_unless_an_official_metric_is_given():
    path = CASES / "zh_shop.jsonl"
    result = scored(path, [row["output_field"] for row in read_lines(path)])
    assert [sample.score for sample in result.scorecard.samples] == pytest.approx([1, 0, 0, 1])
    bleu, rouge = result.summary["metrics"]["notes"]
    assert ("task 'b'" in bleu, "zh-bleu" in bleu, "task 'r'" in rouge) == (True, True, True)


@pytest.mark.parametrize(
    ("question", "reference", "metric"),
    [
        ("Translate the product title into German: kettle", "Wasserkocher, groß", "bleu"),
        ("Translate the product title into Chinese: kettle", "水壶", "zh-bleu"),
        ("Translate the product title into Japanese: kettle", "薬缶", "jp-bleu"),
        ("Extract the phrase about sound from this review: 8 Ω is loud", "8 Ω is loud", "rougel"),
        ("Extract the phrase about the lid from this review: крышка", "крышка", "unicode-rougel"),
        ("Explain the product category 'Kettle'.", "烧水的壶", "multilingual-sent-transformer"),
    ],
)
def test_an_inferred_metric_reads_the_references_script(question, reference, metric):
    assert ShopSample(input_field=f"{question}\nOutput: ", output_field=reference).metric == metric


def test_chinese_is_scored_by_character():
    assert sample_score("unicode-rougel", "把手结实", "把手很结实") == pytest.approx(8 / 9)
    assert sample_score("zh-bleu", "水壶", "水壶") == pytest.approx(1)
    assert 0.3 < sample_score("zh-bleu", "不锈钢水壶，三升", "不锈钢水壶，两升") < 0.9


WORDS = st.lists(st.sampled_from(["mug", "Mugs", "lid", "a", "2", "é", "boiling"])).map(" ".join)


@given(WORDS, st.lists(WORDS, min_size=1, max_size=3))
def test_rouge_l_equals_the_librarys(prediction, references):
    from rouge_score.rouge_scorer import RougeScorer

    official = RougeScorer(["rougeL"], use_stemmer=True).score_multi(references, prediction)
    assert sample_score("rougel", prediction, references) == pytest.approx(
        official["rougeL"].fmeasure
    )


def test_rouge_l_of_long_texts_builds_no_table():
    sample_score("rougel", "so that imports", "are not counted")
    tracemalloc.start()
    score = sample_score("rougel", "a b " * 1000, "a c " * 10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == pytest.approx(2 * 1000 / 22_000)
    assert peak < 5_000_000  # the table would have 320 MB


def test_a_relevance_too_high_for_a_float_is_scored():
    assert scored(CASES / "ndcg_overflow.jsonl", ["2, 1, 3, 4, 5"]).score == pytest.approx(
        1 / math.log2(3)
    )
    assert sample_score("ndcg", [2], [1501, 1500]) == pytest.approx(1 / (2 + 1 / math.log2(3)))
    assert sample_score("ndcg", [1, 2], [1e300, -1e300]) == 1


def test_a_ranking_of_1500_items_is_scored_as_officially_with_a_note():
    row = {"input_field": "?", "metric": "ndcg", "output_field": list(range(1500, 0, -1))}
    result = scored(write_lines("in.jsonl", [row]), [", ".join(map(str, range(1, 1501)))])
    gains = [2.0**-at / math.log2(at + 2) for at in range(60)]
    assert result.score == pytest.approx(sum(gains[:5]) / sum(gains))
    assert "only items 1 to 5" in result.summary["metrics"]["notes"][0]
