"""Serves pictures by their ids. An own picture's id is its digest, which nobody can guess."""

import gzip
from functools import cache
from importlib.resources import files

from fastapi import APIRouter, Request, Response

from rlwm_lab.errors import NotFound
from rlwm_lab.services.pictures import library
from rlwm_lab.web.dependencies import Transaction

router = APIRouter()

HEADERS = {
    "Cache-Control": "public, max-age=31536000, immutable",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Vary": "Accept-Encoding",
}


@cache
def _builtin() -> dict[str, tuple[bytes, bytes]]:
    found = (files("rlwm_frontend") / "pictures").iterdir()
    plain = {file.name: file.read_bytes() for file in found if file.name.endswith(".svg")}
    return {name: (content, gzip.compress(content)) for name, content in plain.items()}


@router.get("/pictures/builtin/{name}")
async def builtin_picture(name: str, request: Request) -> Response:
    if name not in _builtin():
        raise NotFound("There is no such picture.")
    content, packed = _builtin()[name]
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, 200, HEADERS | {"Content-Encoding": "gzip"}, "image/svg+xml")
    return Response(content, 200, HEADERS, "image/svg+xml")


@router.get("/pictures/own/{digest}.webp")
def own_picture(digest: str, db: Transaction) -> Response:
    content = library.content_of(db, digest)
    if content is None:
        raise NotFound("There is no such picture.")
    return Response(content, 200, HEADERS, "image/webp")
