"""As much of a session as can be weighed in time."""

from solution.methods.model import SHORTENED, Model

_TURNS = 200


def latest_turns(context: list[str], model: Model) -> list[str]:
    if len(context) > _TURNS:
        model.marks.add(SHORTENED)
    return context[-_TURNS:]
