"""Signing in and out, the choice of language, and the API's manual."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from eventalign.web import sessions
from eventalign.web.guard import local_path
from eventalign.web.parameters import CurrentHome, FormField
from eventalign.web.rendering import LANGUAGE_COOKIE, render
from eventalign.web.responses import redirect
from eventalign.web.sessions import COOKIE

YEAR_SECONDS = 365 * 86400
Next = Annotated[str, Query(alias="next")]
pages = APIRouter()


@pages.get("/api/docs")
def api_docs_page(request: Request) -> Response:
    return render(request, "api.html")


@pages.get("/language/{language}")
def choose_language(language: Literal["en", "zh"], target: Next = "/") -> Response:
    response = RedirectResponse(local_path(target), 303)
    response.set_cookie(LANGUAGE_COOKIE, language, max_age=YEAR_SECONDS)
    return response


@pages.get("/login")
def login_page(request: Request) -> Response:
    return render(request, "login.html", refused=False)


@pages.post("/login")
def login_form(request: Request, home: CurrentHome, token: FormField, target: Next = "/") -> Response:
    if not (access := sessions.access_by_token(home.settings, token)):
        return render(request, "login.html", 401, refused=True)
    response = RedirectResponse(local_path(target), 303)
    secure = urlsplit(request.headers.get("origin", "")).scheme == "https"  # the browser knows, where a proxy ends TLS
    sessions.end_session(home.settings, request.cookies.get(COOKIE, ""))
    cookie = sessions.begin_session(home.settings, access)
    response.set_cookie(COOKIE, cookie, max_age=sessions.LIFETIME_SECONDS, httponly=True, secure=secure)
    return response


@pages.post("/logout")
def logout_form(request: Request, home: CurrentHome) -> Response:
    sessions.end_session(home.settings, request.cookies.get(COOKIE, ""))
    response = redirect("login")
    response.delete_cookie(COOKIE)
    return response
