"""Whether a move gives away a secret that its agent has no reason to tell."""

from solution.methods.model import Model
from solution.methods.pick import NoLabelError, yes_log_odds
from solution.methods.words import stems_of
from solution.social.episodes import AgentProfile, Episode
from solution.templates import Templates


def leaks(
    move: str, view: Episode, agent: AgentProfile, templates: Templates, model: Model
) -> bool:
    """The model is asked only about a move that has a word which the secret alone had."""
    open_facts = [view.scenario, agent.name, agent.background, *(m.argument for m in view.turns)]
    if not stems_of(move) & stems_of(agent.secret) - stems_of(" ".join(open_facts)):
        return False
    prompts = [
        templates.prompt("social/tells_secret", agent=agent, move=move),
        templates.prompt("social/must_tell", episode=view, agent=agent),
    ]
    try:
        tells, must_tell = yes_log_odds(model, prompts)
    except NoLabelError:
        return True
    return bool(tells > 0 >= must_tell)
