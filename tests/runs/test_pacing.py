import random
import threading
import time
from functools import partial

import pytest

from solution.engine.contract import Capabilities, Scoring
from solution.runs.admission.dispatcher import Dispatcher, SampleJob
from solution.runs.admission.token_window import TokenWindow
from solution.runs.budget import Budget, Effort


@pytest.fixture
def now(monkeypatch):
    moment = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: moment[0])
    return moment


def play(now, costs, seconds, *, width, batch=None, cheap=0.002, extra=0):
    """A run on a made-up clock, whose samples share one engine. Gives their efforts and its end."""
    now[0] = 0.0
    budget, efforts, running = Budget(seconds, 0, len(costs)), [], []
    while running or len(efforts) < len(costs):
        awaits_batch = batch and running and len(efforts) % batch == 0
        if len(efforts) < len(costs) and len(running) < width and not awaits_batch:
            grant = budget.begin()
            now[0] += cheap * (grant.effort >= Effort.CHEAP)
            budget.has_cheap_answer(grant)
            work = costs[len(efforts)] * {Effort.FULL: 1, Effort.HURRIED: 0.8}.get(grant.effort, 0)
            work *= 1 + extra * grant.has_slack
            efforts.append(grant.effort)
            if work:
                running.append([work, grant])
            else:
                budget.finish(grant)
            continue
        running.sort(key=lambda sample: sample[0])
        least = running[0][0]
        now[0] += least * len(running)
        for sample in running:
            sample[0] -= least
        budget.finish(running.pop(0)[1])
    return efforts, now[0]


def uneven_costs():
    chance = random.Random(0)
    return [chance.lognormvariate(-2, 1) for _ in range(1600)]


WAYS = [{"width": 1}, {"width": 64}, {"width": 64, "batch": 16}]


@pytest.mark.parametrize("way", WAYS)
def test_a_run_that_needs_four_fifths_of_its_budget_is_not_hurried(now, way):
    costs = uneven_costs()
    costs[0] = 3.0  # the first sample warms everything up
    needed = play(now, costs, 1e9, **way)[1]
    assert set(play(now, costs, needed / 0.8, **way)[0]) == {Effort.FULL}


@pytest.mark.parametrize("way", WAYS)
def test_half_the_time_needed_is_spent_evenly_and_not_passed(now, way):
    seconds = sum(uneven_costs()) / 2
    efforts, end = play(now, uneven_costs(), seconds, **way)
    assert 0.9 * seconds < end <= seconds
    assert Effort.FIXED_FALLBACK not in efforts
    assert all(max(efforts[at : at + 100]) > Effort.CHEAP for at in range(0, 1600, 100))


def test_a_budget_too_short_for_cheap_answers_is_still_kept(now):
    efforts, end = play(now, [1.0] * 400, 100, width=1, cheap=0.5)
    assert end <= 100
    assert efforts.count(Effort.CHEAP) > 100
    assert Effort.FIXED_FALLBACK in efforts


def test_cheap_answers_that_queue_for_the_encoder_end_inside_the_budget(now):
    budget, queue = Budget(100, 0, 400), []

    def encode_the_oldest():
        now[0] += 0.5
        budget.has_cheap_answer(queue[0])
        budget.finish(queue.pop(0))

    for _ in range(400):
        if (grant := budget.begin()).effort is Effort.FIXED_FALLBACK:
            budget.has_cheap_answer(grant)
            budget.finish(grant)
        else:
            queue.append(grant)
        if len(queue) == 64:
            encode_the_oldest()
    while queue:
        encode_the_oldest()
    assert 80 < now[0] <= 100


def test_a_budget_that_loading_used_up_keeps_the_cheap_answers(now):
    assert set(play(now, [1.0] * 9, 0, width=1, cheap=0.5)[0]) == {Effort.CHEAP}


def test_a_late_wave_halves_the_window_once(now):
    window = TokenWindow()
    for room in (1000, 500):
        wave = [window.enter(100, seconds=10) for _ in range(room // 50)]
        now[0] += 9
        for ticket in wave:
            window.leave(ticket)
        assert window.has_room(room)
        assert not window.has_room(room + 1)


def test_a_sample_that_is_behind_narrows_the_window_until_it_ends(now):
    window = TokenWindow()
    slow, *quick = [window.enter(100, seconds=10) for _ in range(20)]
    now[0] += 1
    for ticket in quick:
        window.leave(ticket)
    assert window.has_room(2100)
    now[0] += 8
    assert window.has_room(500)
    assert not window.has_room(1000)
    window.leave(slow)
    assert window.has_room(1000)


def test_jobs_run_together_up_to_the_engines_concurrency_and_come_back_in_order():
    together, running, most = threading.Barrier(4, timeout=30), set(), []

    def work(number):
        running.add(number)
        most.append(len(running))
        together.wait()
        running.remove(number)
        return number

    jobs = (SampleJob(partial(work, number), 30, 600) for number in range(20))
    results = Dispatcher().in_order(jobs, Capabilities(Scoring.PACKED, 99, concurrency=4))
    assert (list(results), max(most)) == (list(range(20)), 4)


@pytest.mark.parametrize("way", WAYS)
def test_work_that_needs_slack_uses_spare_time_and_hurries_no_sample(now, way):
    costs = uneven_costs()
    needed = play(now, costs, 1e9, **way)[1]
    efforts, end = play(now, costs, 6 * needed, extra=4, **way)
    assert set(efforts) == {Effort.FULL}
    assert 1.3 * needed < end < 3 * needed


def test_slack_is_not_spent_before_the_dear_tasks_arrive(now):
    costs = [0.1] * 1400 + [0.8] * 660
    assert min(play(now, costs, 840, width=1, extra=2)[0]) > Effort.CHEAP
