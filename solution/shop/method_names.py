"""What each `method` of a prediction means, for the report."""

from itertools import combinations

from solution.shop.fusion.question_groups import Pass

_FUSED = ("+".join(passes) for count in (1, 2, 3) for passes in combinations(Pass, count))

METHODS = {
    **dict.fromkeys(
        _FUSED, "The model's scores and the options' similarity, by a calibration's weights"
    ),
    "label": "The model picked a label, and any near tie went to the option most like the question",
    "label+working": "The model picked a label and generated an expression, which Shoptalk computed",
    "label+reasoning": "The model was unsure of its label, so it reasoned in a line and picked again",
    "label+working+reasoning": "The model's expression did not settle it, so it reasoned and picked again",
    "listed": "The model wrote the list, and could write only unused labels",
    "copied": "The model copied words, and only those of the question were kept",
    "written": "The model wrote it",
    "conversion": "A plain conversion of units, with no model",
    "evidence": "Similarity to the question alone, with no model",
    "similarity": "Similarity to the question alone, by a calibration's weights, with no model",
    "copy": "Words of the question, as a fallback, with no model",
    **dict.fromkeys(("plain", "direct", "completion"), "The model's own reply, with no assistance"),
}
