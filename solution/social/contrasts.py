"""Episodes that any judge should tell apart, and a warning for one that cannot."""

from collections.abc import Callable

from solution.engine.contract import EngineError
from solution.social.dimensions import Dimension, built_in_dimensions
from solution.social.episodes import AgentProfile, Episode, Move
from solution.templates import Templates

# Of the scale, between a plain success and a plain failure.
_LEAST_GAP = 0.2


def weakness_of(score: Callable[[Episode, Dimension], float], templates: Templates) -> str | None:
    """`score` judges an episode's first agent."""
    rows = [line.split(" | ") for line in templates.lines("social/contrasts")]
    missed = 0
    for name, scenario, goal, opening, *answers in rows:
        dimension = built_in_dimensions()[name]
        agents = [AgentProfile(name="A", goal=goal), AgentProfile(name="B")]
        episodes = (
            Episode(
                scenario=scenario,
                agents=agents,
                turns=[Move(speaker="A", argument=opening), Move(speaker="B", argument=answer)],
            )
            for answer in answers
        )
        try:
            worse, better = (score(episode, dimension) for episode in episodes)
        except EngineError as error:
            return f"the judge could not be checked at start-up: {error}"
        missed += better - worse < _LEAST_GAP * (dimension.range_high - dimension.range_low)
    if not missed:
        return None
    return (
        f"this model did not tell a plain success from a plain failure in {missed} of {len(rows)} "
        "test pairs, so its scores may mean little; judge with a larger model"
    )
