"""Every refusal has OpenAI's error shape, so that its clients show the message."""

from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from solution.engine.surrogates import without_surrogates


class Problem(BaseModel):
    message: str
    type: str
    param: str | None


class Refusal(BaseModel):
    error: Problem


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for the schema."""
    return {status: {"model": Refusal} for status in statuses}


def invalid_field(field: str, why: object) -> RequestValidationError:
    return RequestValidationError([{"loc": ("body", field), "msg": str(why)}])


def refusal(
    status: int, message: str, field: str | None = None, headers: dict[str, str] | None = None
) -> Response:
    kind = HTTPStatus(status).name.lower() if status in list(HTTPStatus) else "client_left"
    problem = without_surrogates({"message": message, "type": kind, "param": field})
    return JSONResponse({"error": problem}, status, headers)


async def on_http_error(_: Request, error: Any) -> Response:
    return refusal(error.status_code, error.detail, None, error.headers)


async def on_invalid_body(_: Request, error: Any) -> Response:
    problem = error.errors()[0]
    if problem.get("type") == "json_invalid":
        return refusal(422, f"the body is not JSON: {problem['ctx']['error']}")
    # After a list's index, pydantic names the member of a union that it tried.
    field = ".".join(str(part) for part in problem["loc"][1:] if not str(part).endswith("str"))
    if not field:
        return refusal(422, "the body should be a JSON object, sent as application/json")
    return refusal(422, f"{field}: {problem['msg'].removeprefix('Value error, ')}", field)
