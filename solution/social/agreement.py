"""How well a judge agrees with people: Pearson's r, with episodes resampled for its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from solution.methods.encoder import Vector
from solution.runs.scorecard import Table, mean
from solution.social.episodes import RatedEpisode
from solution.social.judge import Verdicts

_RESAMPLES = 1000
_FEWEST_PAIRS = 3
_COMPARED = {
    "score": "judge's score",
    "expected": "judge's expected value",
    "gpt4": "GPT-4",
    "raters": "one rater with another",
}

Pairs = list[tuple[float | None, float | None]]


def agreement(
    judged: Sequence[tuple[RatedEpisode, Verdicts]], dimension: str
) -> dict[str, Any] | None:
    """Each of `_COMPARED` but the last is set against the raters' mean. None if nobody rated it."""
    by_episode = [
        _pairs(episode, verdicts, dimension) for episode, verdicts in judged if episode.ratings
    ]
    if all(people is None for pairs in by_episode for _, people in pairs["score"]):
        return None
    return {name: _correlation([pairs[name] for pairs in by_episode]) for name in _COMPARED}


def agreement_table(by_dimension: dict[str, dict[str, Any]]) -> Table:
    def shown(found: dict[str, Any] | None) -> str:
        return (
            f"{found['r']:.2f} ({found['low']:.2f} to {found['high']:.2f})"
            if found
            else "undefined"
        )

    rows = [(name, *map(shown, found.values())) for name, found in by_dimension.items()]
    return Table(
        "Agreement with people: Pearson's r (95% interval)",
        ("dimension", *_COMPARED.values()),
        rows,
    )


def _pairs(episode: RatedEpisode, verdicts: Verdicts, dimension: str) -> dict[str, Pairs]:
    pairs: dict[str, Pairs] = {name: [] for name in _COMPARED}
    for agent, verdict in zip(range(len(episode.agents)), verdicts, strict=False):
        ratings = [rating[agent].get(dimension) for rating in episode.ratings or []]
        judgement = verdict.get(dimension) or {}
        pairs["score"].append((judgement.get("score"), mean(ratings)))
        pairs["expected"].append((judgement.get("expected"), mean(ratings)))
        pairs["gpt4"].append(
            (episode.gpt4[agent].get(dimension) if episode.gpt4 else None, mean(ratings))
        )
        pairs["raters"] += [(ratings[0], ratings[1])] if len(ratings) > 1 else []
    return pairs


def _correlation(episodes: Sequence[Pairs]) -> dict[str, Any] | None:
    """None where r is undefined, as it is for a judge that gives one score to all."""
    known = [[(x, y) for x, y in pairs if x is not None and y is not None] for pairs in episodes]
    sums = np.array(
        [
            np.sum([(1, x, y, x * x, y * y, x * y) for x, y in pairs], axis=0)
            for pairs in known
            if pairs
        ]
    )
    if (
        not len(sums)
        or sums[:, 0].sum() < _FEWEST_PAIRS
        or np.isnan(r := _pearson(sums.sum(axis=0)))
    ):
        return None
    chance = np.random.default_rng(0)
    draws = [
        _pearson(sums[chance.integers(len(sums), size=len(sums))].sum(axis=0))
        for _ in range(_RESAMPLES)
    ]
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return {"r": r, "low": float(low), "high": float(high), "pairs": int(sums[:, 0].sum())}


def _pearson(sums: Vector) -> float:
    count, x, y, xx, yy, xy = sums
    spreads = count * xx - x * x, count * yy - y * y
    return (
        float((count * xy - x * y) / np.sqrt(np.prod(spreads)))
        if min(spreads) > 1e-6
        else float("nan")
    )
