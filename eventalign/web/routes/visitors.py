"""Signing in and out, the choice of language, and the API's manual."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from eventalign.web.guard import COOKIE, access_of, key_of, local_path
from eventalign.web.parameters import CurrentHome, FormField
from eventalign.web.rendering import LANGUAGE_COOKIE, render
from eventalign.web.responses import redirect

MONTH = 30 * 86400
Next = Annotated[str, Query(alias="next")]
pages = APIRouter()


@pages.get("/api/docs")
def api_docs_page(request: Request) -> Response:
    return render(request, "api.html")


@pages.get("/language/{language}")
def choose_language(language: Literal["en", "zh"], target: Next = "/") -> Response:
    response = RedirectResponse(local_path(target), 303)
    response.set_cookie(LANGUAGE_COOKIE, language, max_age=12 * MONTH)
    return response


@pages.get("/login")
def login_page(request: Request) -> Response:
    return render(request, "login.html", refused=False)


@pages.post("/login")
def login_form(request: Request, home: CurrentHome, token: FormField, target: Next = "/") -> Response:
    if not access_of(key_of(token), home.settings):
        return render(request, "login.html", 401, refused=True)
    response = RedirectResponse(local_path(target), 303)
    secure = urlsplit(request.headers.get("origin", "")).scheme == "https"  # the browser knows, where a proxy ends TLS
    response.set_cookie(COOKIE, key_of(token), max_age=MONTH, httponly=True, secure=secure)
    return response


@pages.post("/logout")
def logout_form() -> Response:
    response = redirect("login")
    response.delete_cookie(COOKIE)
    return response
