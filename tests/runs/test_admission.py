"""The forecast that admits samples, on a made-up clock and engine."""

import time

import pytest

from solution.engine.contract import Pace, Usage
from solution.methods.meter import Meter
from solution.runs.admission.forecast import Forecast

PACE = Pace(step_seconds=0.14, token_seconds=0.01)
CHOICE, LONG_TEXT, ROW = (200, 1), (60, 70), (30, 30)  # prompt tokens and steps


@pytest.fixture
def play(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def run(samples, deadline, unseen_tokens=0):
        """Gives each sample's seconds, the most that were in flight, and the whole time.

        A method of several calls computes `unseen_tokens`, which a sample's length does not show.
        """
        forecast, waiting, running, seconds, most = Forecast(PACE, 1), list(samples), {}, [], 0
        while waiting or running:
            while waiting and (not running or forecast.has_room(3 * waiting[0][0], deadline)):
                meter, (prompt, steps) = Meter(), waiting.pop(0)
                forecast.enter(meter, 3 * prompt, deadline)
                meter.generation = (now[0], 2 * steps) if steps > 1 else None
                running[meter] = {"entered": now[0], "prompt": prompt, "steps": steps}
            most, ended = max(most, len(running)), []
            while not ended:
                now[0] += PACE.step_seconds
                for meter, sample in running.items():
                    tokens = 1 if meter.steps else sample["prompt"] + unseen_tokens
                    now[0] += tokens * PACE.token_seconds
                    meter.add_call([Usage(0, 0, tokens, 1, PACE)])
                    ended += [meter] * (meter.steps == sample["steps"])
            for meter in ended:
                forecast.leave(meter)
                seconds.append(now[0] - running.pop(meter)["entered"])
        return seconds, most, now[0]

    return run


def alone(samples):
    return sum(steps * 0.14 + (prompt + steps - 1) * 0.01 for prompt, steps in samples)


def test_a_long_deadline_fills_the_batch(play):
    seconds, most, whole = play([ROW] * 200, deadline=120)
    assert (most > 30, max(seconds) < 120, whole < alone([ROW] * 200) / 5) == (True, True, True)


def test_a_short_deadline_is_kept_and_still_batches(play):
    seconds, most, whole = play([ROW] * 60, deadline=15)
    assert (most > 4, max(seconds) < 15, whole < alone([ROW] * 60) / 2) == (True, True, True)


def test_prompts_that_fill_a_step_alone_do_not_queue(play):
    assert play([CHOICE] * 30, deadline=15)[1] <= 2


def test_long_texts_among_quick_samples_are_not_made_late(play):
    samples = ([CHOICE] * 12 + [LONG_TEXT] + [CHOICE] * 9 + [LONG_TEXT] * 6) * 2
    assert max(play(samples, deadline=15)[0]) < 15


@pytest.mark.parametrize("deadline", [30, 60, 120, 300, 900])
def test_the_first_samples_are_in_time_though_they_take_far_more_than_was_guessed(play, deadline):
    seconds, _, _ = play([ROW] * 200, deadline, unseen_tokens=800)
    assert max(seconds) < deadline
