"""What each `method` of a prediction means, for the report."""

from itertools import combinations

from solution.shop.fusion.question_groups import Pass

_FUSED = ("+".join(passes) for count in (1, 2, 3) for passes in combinations(Pass, count))
_LABEL = "The model picked a label, and any near tie went to the option most like the question"
_STEPS = {
    "working": "It generated an expression, which Shoptalk computed",
    "reversed": "It was unsure, so it also picked with the options in reverse order",
    "reasoning": "The best options were close, so it reasoned in a line and picked again",
}

METHODS = {
    **dict.fromkeys(
        _FUSED, "The model's scores and the options' similarity, by a calibration's weights"
    ),
    **{
        "+".join(["label", *steps]): ". ".join([_LABEL, *map(_STEPS.__getitem__, steps)])
        for count in range(len(_STEPS) + 1)
        for steps in combinations(_STEPS, count)
    },
    "listed": "The model wrote the list, and could write only unused labels",
    "copied": "The model copied words, and only those of the question were kept",
    "written": "The model wrote it",
    "conversion": "A plain conversion of units, with no model",
    "evidence": "Similarity to the question alone, with no model",
    "similarity": "Similarity to the question alone, by a calibration's weights, with no model",
    "copy": "Words of the question, as a fallback, with no model",
    **dict.fromkeys(("plain", "direct", "completion"), "The model's own reply, with no assistance"),
}
