"""The model chooses the form of the answer, with one label."""

from contextlib import suppress

from solution.engine.contract import EngineError, Prompt, ScoreRequest
from solution.engine.prompting.shortening import cut_middle
from solution.methods.model import Model
from solution.methods.pick import NoLabelError, best_first, label_logprobs
from solution.shop.question import Form, Kind, Writing
from solution.shop.routing.router import Routing
from solution.templates import Templates

GUESSED = "form_guessed"

# In the order of the lines of shop/form_words.jinja.
_FORMS = (
    Kind.RANKING,
    Kind.RETRIEVAL,
    Kind.ENTITIES,
    Writing.EXTRACTION,
    Writing.TRANSLATION,
    Writing.TITLE,
    Writing.EXPLANATION,
    Writing.CATEGORIES,
    Writing.ANSWER,
)
_LISTS = (Kind.RANKING, Kind.RETRIEVAL)
_CUE_BONUS = 1.5
_USUAL_BONUS = 0.5
_SURE_LEAD = 2.0  # in log-probability
_LINE_CHARACTERS = 240
_ITEM_CHARACTERS = 32
_MOST_CHARACTERS = 700


def form_labels(templates: Templates) -> dict[Form, str]:
    return dict(zip(_FORMS, templates.lines("shop/form_words", len(_FORMS)), strict=True))


def form_prompt(routing: Routing, templates: Templates) -> Prompt:
    return templates.prompt("shop/form", request=_outline(routing))


def likely_forms(routing: Routing, templates: Templates, model: Model) -> list[Form]:
    """The likeliest first. More than one means that the route is unsure."""
    words, prompt = form_labels(templates), form_prompt(routing, templates)
    try:
        scores = label_logprobs(model, prompt, [words[form] for form in routing.forms])
    except NoLabelError:
        model.marks.add(GUESSED)
        return [routing.guess.form]
    if routing.listed and routing.forms[scores.argmax()] in _LISTS:
        with suppress(NoLabelError):
            scores[routing.forms.index(Kind.RANKING)] += _wants_all(routing, templates, model)
    own_best = scores.argmax()
    scores[routing.forms.index(routing.guess.form)] += (
        _CUE_BONUS if routing.guess.is_cued else _USUAL_BONUS
    )
    return [
        routing.forms[at]
        for at in best_first(scores)
        if scores[at] > scores.max() - _SURE_LEAD or at == own_best
    ]


def _wants_all(routing: Routing, templates: Templates, model: Model) -> float:
    """Log-odds. Asked among all the forms, the model takes many rankings for selections."""
    items = len(routing.listed.options) if routing.listed else 0
    prompt = templates.prompt("shop/all_or_some", request=_outline(routing), items=items)
    every, some = label_logprobs(model, prompt, ["all", "some"])
    return float(every - some)


def cache_prefix(templates: Templates, model: Model) -> None:
    """Put the long prefix in a local engine's KV cache. On a laptop it takes most of a deadline."""
    if model.capabilities.scores_any_text:
        label = form_labels(templates)[_FORMS[0]]
        with suppress(EngineError):  # the samples meet the same fault, and are marked
            model.score([ScoreRequest(templates.prompt("shop/form", request=""), (label,))])


def _outline(routing: Routing) -> str:
    """Enough of the question to tell its form. The call that answers it reads all of it."""
    text = routing.body
    if listed := routing.listed:
        first, *_, last = (f"{o.label}. {o.text[:_ITEM_CHARACTERS]}" for o in listed.options)
        between = "…" if len(listed.options) > 2 else ""
        text = "\n".join([listed.before, first, between, last, listed.after])
    lines = (cut_middle(line.strip(), _LINE_CHARACTERS) for line in text.split("\n"))
    return cut_middle("\n".join(filter(None, lines)), _MOST_CHARACTERS)
