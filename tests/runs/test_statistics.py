import numpy as np
import pytest
from scipy.stats import binomtest

from solution.runs.scorecard import UNBOUNDED, SampleScore
from solution.runs.statistics import mean_over_tasks, task_values

TRIALS = 600
# 95%, less two standard errors of the simulation.
LEAST_COVERAGE = 0.932


def tasks_of(*tasks):
    return task_values(
        SampleScore(0, "", None, float(score), str(task))
        for task, scores in enumerate(tasks)
        for score in scores
    )


@pytest.mark.parametrize(("right", "samples"), [(3, 3), (0, 5), (1, 1), (7, 10)])
def test_right_or_wrong_answers_get_the_exact_interval(right, samples):
    found = mean_over_tasks(tasks_of([1] * right + [0] * (samples - right)).values())
    assert (found.low, found.high) == pytest.approx(binomtest(right, samples).proportion_ci())


@pytest.mark.parametrize("sizes", [(3,), (20,), (4, 4, 4, 4), (1, 5, 40)])
@pytest.mark.parametrize("truth", [0.5, 0.93])
@pytest.mark.parametrize("is_graded", [False, True])
def test_intervals_cover_the_true_mean(sizes, truth, is_graded):
    chance = np.random.default_rng(0)

    def draw(size):
        return (
            chance.beta(2 * truth, 2 - 2 * truth, size)
            if is_graded
            else chance.random(size) < truth
        )

    found = [mean_over_tasks(tasks_of(*map(draw, sizes)).values()) for _ in range(TRIALS)]
    assert np.mean([e.low <= truth <= e.high for e in found]) >= LEAST_COVERAGE


@pytest.mark.parametrize(("samples", "widest"), [(5, 1.8), (100, 0.3)])
def test_intervals_cover_a_paired_difference_and_narrow(samples, widest):
    chance, found = np.random.default_rng(0), []
    for _ in range(TRIALS):
        first = chance.random(samples) < 0.5
        second = first | (chance.random(samples) < 0.2)
        found.append(mean_over_tasks([tasks_of(second)["0"] - tasks_of(first)["0"]]))
    assert np.mean([e.low <= 0.1 <= e.high for e in found]) >= LEAST_COVERAGE
    assert np.mean([e.high - e.low for e in found]) < widest


def test_a_higher_score_never_lowers_a_bound():
    steps = [0, 0.0004, 0.01, 0.3, 0.9996, 1]
    runs = [[1] * right + [step] + [0] * (12 - right) for right in range(13) for step in steps]
    found = [mean_over_tasks(tasks_of(scores).values()) for scores in runs]
    assert np.diff([(e.low, e.high) for e in found], axis=0).min() > -1e-9
    assert found[1].high == pytest.approx(found[0].high, abs=1e-3)


def test_unbounded_scores_that_agree_by_chance_claim_no_certainty():
    tasks = task_values([SampleScore(at, "", None, 2.5) for at in range(2)], UNBOUNDED)
    estimate = mean_over_tasks(tasks.values())
    assert (estimate.value, estimate.low, estimate.high) == (2.5, None, None)
