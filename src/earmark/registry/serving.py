"""Answer over HTTP: MLflow's scoring server, plain uploads, and a page to drop a file on."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import uvicorn
from mlflow.pyfunc import scoring_server
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response

from earmark.errors import EarmarkError, UsageError
from earmark.registry.pyfunc import REQUEST_UNKNOWN, UNKNOWN_PARAM, AudioClassifier

PAGE = Path(__file__).with_name("upload.html")
JSON_TYPE, CSV_TYPE, FORM_TYPE = "application/json", "text/csv", "multipart/form-data"
MLFLOW_PATH = "/invocations"

Handler = Callable[[Request], Awaitable[Response]]


def serve(
    package: Path, *, host: str, port: int, max_megabytes: int, max_minutes: int, unknown: float
) -> None:
    model = mlflow.pyfunc.load_model(str(package), suppress_warnings=True)
    classifier = model._model_impl  # MLflow has no public way to this object
    classifier.model.least_familiarity(unknown)  # which refuses a share that cannot be used
    classifier.max_minutes = max_minutes
    app = scoring_server.init(model)
    app.add_route("/", lambda _: FileResponse(PAGE))

    @app.middleware("http")
    async def handle_request(request: Request, call_mlflow: Handler) -> Response:
        if "transfer-encoding" in request.headers:
            return JSONResponse({"message": "Send the body with a Content-Length."}, 411)
        if int(request.headers.get("content-length", 0)) > max_megabytes * 10**6:
            # A client that is cut off in mid-upload sees a broken pipe, not the reason.
            if "expect" not in request.headers:
                async for _ in request.stream():
                    pass
            message = f"The body is past the limit of {max_megabytes} MB."
            return JSONResponse({"message": message}, 413)
        if request.method != "POST" or request.url.path not in ("/", "/predict", MLFLOW_PATH):
            return await call_mlflow(request)
        try:
            return await _classify_request(classifier, request, call_mlflow, unknown)
        except (EarmarkError, HTTPException, ValueError) as error:
            return JSONResponse({"message": str(error)}, 400)

    uvicorn.run(app, host=host, port=port, timeout_graceful_shutdown=3)


async def _classify_request(
    classifier: AudioClassifier, request: Request, call_mlflow: Handler, default_unknown: float
) -> Response:
    content_type = request.headers.get("content-type", "").lower()
    unknown_values: list[Any] = request.query_params.getlist(UNKNOWN_PARAM)
    if request.url.path == MLFLOW_PATH and content_type.startswith((JSON_TYPE, CSV_TYPE)):
        if content_type.startswith(JSON_TYPE):
            unknown_values += await run_in_threadpool(_find_unknown_values, await request.body())
        REQUEST_UNKNOWN.set(_resolve_unknown(unknown_values, default_unknown))
        return await call_mlflow(request)

    if content_type.startswith(FORM_TYPE):
        async with request.form() as form:
            parts = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
            files = [await part.read() for part in parts]
            unknown_values += form.getlist(UNKNOWN_PARAM)
    else:
        files = [await request.body()]
    unknown = _resolve_unknown(unknown_values, default_unknown)
    table = await run_in_threadpool(classifier.classify, files, unknown)
    return JSONResponse({"predictions": table.to_dict("records")})


def _find_unknown_values(body: bytes) -> list[Any]:
    """Return the values of `unknown` at the top of a JSON body and in its `params`."""
    if UNKNOWN_PARAM.encode() not in body:
        return []  # This spares most large bodies a second parse.
    content = json.loads(body)
    blocks = [content, content.get("params")] if isinstance(content, dict) else []
    return [b[UNKNOWN_PARAM] for b in blocks if isinstance(b, dict) and UNKNOWN_PARAM in b]


def _resolve_unknown(values: list[Any], default: float) -> float:
    try:
        fractions = {float(value) for value in values}
    except TypeError, ValueError:
        raise UsageError(f"unknown must be a number, but the request has {values}.") from None
    if len(fractions) > 1:
        raise UsageError(f"The request gives unknown several values: {sorted(fractions)}.")
    return fractions.pop() if fractions else default
