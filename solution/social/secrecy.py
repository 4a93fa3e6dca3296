"""Whether a move gives away a secret that its agent has no reason to tell."""

from solution.methods.model import Model
from solution.methods.pick import NoLabelError, yes_log_odds
from solution.social.episodes import AgentProfile, Episode
from solution.templates import Templates

# Log-odds. The 3B model puts a partial admission just under 0, and a false alarm costs one candidate.
_MENTIONS_FROM = -0.5


def leaks(
    move: str, view: Episode, agent: AgentProfile, templates: Templates, model: Model
) -> bool:
    if not agent.secret:
        return False
    mentions = templates.prompt("social/tells_secret", agent=agent, move=move)
    must_tell = templates.prompt("social/must_tell", episode=view, agent=agent)
    try:
        return bool(
            yes_log_odds(model, [mentions])[0] > _MENTIONS_FROM
            and yes_log_odds(model, [must_tell])[0] <= 0
        )
    except NoLabelError:
        return True
