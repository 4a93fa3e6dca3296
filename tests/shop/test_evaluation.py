import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsers import ShoppingBenchTaskParsers
from solution.persona.metrics import bleu4, word_f1
from solution.shop.answers.outputs import parse_output, write_entities, write_picks, write_text
from solution.shop.evaluation.metrics import entity_counts, sample_score
from solution.shop.question import Kind
from tests.support import ROOT, read_lines, shoptalk, summary, write_lines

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


@given(st.permutations(range(12)))
def test_a_choice_reads_as_the_best_option_that_can_be_written(order):
    assert parse_output(Kind.CHOICE, write_picks(Kind.CHOICE, order)) == next(
        n for n in order if n < 10
    )


@given(st.permutations(range(1, 6)))
def test_a_ranking_reads_as_written(order):
    assert parse_output(Kind.RANKING, write_picks(Kind.RANKING, order)) == order


@given(st.lists(st.integers(0, 99), min_size=1, unique=True))
def test_a_retrieval_reads_as_its_best_three(order):
    assert parse_output(Kind.RETRIEVAL, write_picks(Kind.RETRIEVAL, order)) == order[:3]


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
    answers = [
        {"id": at, "output": output} for at, output in enumerate([1, "1", "1", "0", "x, y, z", "v"])
    ]
    shoptalk(
        "score",
        "shop",
        write_lines("in.jsonl", rows),
        write_lines("answers.jsonl", answers),
        "--out",
        "out",
    )
    assert summary()["metrics"]["tracks"] == {"a": 0.5, "b": 0.75}
    assert summary()["score"] == pytest.approx((1 + 0 + 0.75) / 3)
