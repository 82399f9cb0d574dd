"""Collections and their documents."""

from typing import Annotated

from fastapi import APIRouter, Depends, File, Request, Response, UploadFile
from pydantic import BaseModel, Field

from eventalign.maintenance import removal
from eventalign.search import collections
from eventalign.search.collections import Collection, Document
from eventalign.web.parameters import CurrentHome, FormField, Paged, Word
from eventalign.web.queries import search
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, page_slice, redirect
from resources.errors import UserError

api = APIRouter(tags=["collections"])
pages = APIRouter()


class Named(BaseModel):
    name: Word = Field(description="Up to 100 characters, with no slash.")


async def _one_file(request: Request) -> None:
    """FastAPI would take the last of several, and drop the others."""
    if len((await request.form()).getlist("file")) > 1:
        raise UserError("Send each file in a request of its own.")


@api.get("/collections")
def list_collections(home: CurrentHome, paging: Paged) -> Page[Collection]:
    return json_or_csv(home, page_slice(collections.list_collections(home), paging), paging, Collection)


@api.post("/collections", status_code=201)
def create_collection(home: CurrentHome, body: Named) -> Collection:
    return collections.create_collection(home, body.name)


@api.delete("/collections/{name}", status_code=204)
def delete_collection(home: CurrentHome, name: str) -> None:
    removal.delete_collection(home, name)


@api.get("/collections/{name}/documents")
def list_documents(home: CurrentHome, name: str, paging: Paged) -> Page[Document]:
    return json_or_csv(home, search.list_documents(home, name, paging), paging, Document)


@api.post("/collections/{name}/documents", status_code=202, dependencies=[Depends(_one_file)])
def upload(home: CurrentHome, name: str, file: Annotated[UploadFile, File(description="The document.")]) -> Document:
    """Upload a PDF, DOCX, Markdown or text file. Then ask for the document until it is ready or has failed."""
    return collections.upload(home, name, file.filename or "", file.file)


@api.get("/documents/{document_id}")
def get_document(home: CurrentHome, document_id: str) -> Document:
    return collections.get_document(home, document_id)


@api.post("/documents/{document_id}/retry", status_code=202)
def retry_document(home: CurrentHome, document_id: str) -> Document:
    return collections.retry_document(home, document_id)


@api.delete("/documents/{document_id}", status_code=204)
def delete_document(home: CurrentHome, document_id: str) -> None:
    removal.delete_document(home, document_id)


@pages.get("/collections")
def collection_list_page(request: Request, home: CurrentHome) -> Response:
    return render(request, "collections.html", collections=collections.list_collections(home))


@pages.get("/collections/{name}")
def collection_page(request: Request, home: CurrentHome, name: str, paging: Paged) -> Response:
    return render(
        request,
        "collection.html",
        params=paging,
        name=name,
        page=search.list_documents(home, name, paging),
        suffixes=collections.SUFFIXES,
        megabytes=home.settings.upload_mb,
    )


@pages.post("/collections")
def create_collection_form(home: CurrentHome, name: FormField) -> Response:
    return redirect("collections", collections.create_collection(home, name).name)


@pages.post("/collections/{name}/delete")
def delete_collection_form(home: CurrentHome, name: str) -> Response:
    removal.delete_collection(home, name)
    return redirect("collections")


@pages.post("/collections/{name}/documents")
def upload_form(home: CurrentHome, name: str, file: list[UploadFile]) -> Response:
    name, refusals = collections.find_collection(home, name), []
    for each in file:
        try:
            collections.upload(home, name, each.filename or "", each.file)
        except UserError as error:
            refusals.append(str(error))
    if refusals:
        raise UserError(" ".join(refusals) + (" The other files were taken." if len(refusals) < len(file) else ""))
    return redirect("collections", name)


@pages.post("/documents/{document_id}/retry")
def retry_document_form(home: CurrentHome, document_id: str) -> Response:
    return redirect("collections", collections.retry_document(home, document_id).collection)


@pages.post("/documents/{document_id}/delete")
def delete_document_form(home: CurrentHome, document_id: str) -> Response:
    collection = collections.get_document(home, document_id).collection
    removal.delete_document(home, document_id)
    return redirect("collections", collection)
