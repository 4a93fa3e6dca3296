"""The model reads its own drafts: does each answer the partner, and fit the profile?"""

from collections.abc import Sequence

from solution.methods.model import Model
from solution.methods.pick import NoLabelError, label_logprobs_of_each
from solution.persona.files import Turn
from solution.templates import Templates

UNVETTED = "unvetted"
OFF_TOPIC = "off_topic"
# In the order of the options of persona/vet.jinja.
_VERDICTS = {"1": None, "2": "contradicts", "3": OFF_TOPIC}
_OWN_LINES_SHOWN = 3


def verdicts_on(
    texts: Sequence[str], turn: Turn, templates: Templates, model: Model
) -> list[str | None]:
    """What is wrong with each, if anything."""
    known = {"persona": turn.persona, "said": turn.said_by("B")[-_OWN_LINES_SHOWN:]}
    prompts = [
        templates.prompt("persona/vet", **known, heard=turn.last_heard, reply=text)
        for text in texts
    ]
    labels = list(_VERDICTS)
    try:
        rows = label_logprobs_of_each(model, prompts, labels)
    except NoLabelError:
        model.marks.add(UNVETTED)
        return [None] * len(texts)
    return [_VERDICTS[labels[row.argmax()]] for row in rows]
