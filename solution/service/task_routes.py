"""A route for each of the skills."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError

from solution.catalog.answering import Inquiry
from solution.catalog.extracting import Extraction
from solution.catalog.fields import wanted_fields
from solution.catalog.ranking import Match
from solution.catalog.translating import Translation
from solution.engine.surrogates import without_surrogates
from solution.errors import InputError
from solution.runs.family import Prediction
from solution.service import shapes
from solution.service.desk import AtDesk
from solution.shop.answering import Asked

routes = APIRouter()


@routes.post("/ask", response_model=shapes.Results[shapes.AskResult])
async def ask(body: shapes.AskRequest, desk: AtDesk, request: Request) -> Any:
    """Answer ShopBench questions."""
    questions = [Asked(text, body.is_multiple_choice) for text in body.questions]
    return {"results": [_result(p, output=p.output) for p in await desk.answer(questions, request)]}


@routes.post("/extract", response_model=shapes.Results[shapes.ExtractResult])
async def extract(body: shapes.ExtractRequest, desk: AtDesk, request: Request) -> Any:
    """Copy each field's value from each text."""
    try:
        fields = wanted_fields(body.fields)
    except InputError as error:
        raise RequestValidationError([{"loc": ("body", "fields"), "msg": str(error)}]) from None
    predictions = await desk.answer([Extraction(text, fields) for text in body.texts], request)
    return {"results": [_result(p, values=p.output) for p in predictions]}


@routes.post("/rerank", response_model=shapes.Results[shapes.RerankResult])
async def rerank(body: shapes.RerankRequest, desk: AtDesk, request: Request) -> Any:
    """Order documents by how well they answer a search, the best first."""
    texts = [text if isinstance(text, str) else text.text for text in body.documents]
    predictions = await desk.answer([Match(body.query, text) for text in texts], request)
    best = sorted(predictions, key=lambda prediction: -prediction.output)[: body.top_n or None]
    return {
        "results": [
            _result(p, index=p.id, relevance_score=p.output, document={"text": texts[p.id]})
            for p in best
        ]
    }


@routes.post("/translate", response_model=shapes.Results[shapes.TranslateResult])
async def translate(body: shapes.TranslateRequest, desk: AtDesk, request: Request) -> Any:
    """Translate each text."""
    predictions = await desk.answer([Translation(text, body.to) for text in body.texts], request)
    return {"results": [_result(p, translation=p.output) for p in predictions]}


@routes.post("/answer", response_model=shapes.Results[shapes.AnswerResult])
async def answer(body: shapes.AnswerRequest, desk: AtDesk, request: Request) -> Any:
    """Answer a question from each text, or give nulls where it does not say."""
    inquiries = [Inquiry(body.question, (text,)) for text in body.texts]
    return {"results": [_result(p, **p.output) for p in await desk.answer(inquiries, request)]}


def _result(prediction: Prediction, **fields: Any) -> dict[str, Any]:
    return without_surrogates(fields) | {"status": prediction.status, "marks": prediction.marks}
