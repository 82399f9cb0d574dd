"""Ask the user's vision model, behind an OpenAI-compatible URL, what a picture shows."""

from base64 import b64encode

from resources.errors import UnavailableError
from resources.settings import Settings

SECONDS = 60
_PATH = "/chat/completions"
_PROMPT = "Describe this picture in one or two sentences: what is happening, who is there, and where. Do not guess."


def caption(jpeg: bytes, url: str, settings: Settings) -> str:
    """Its errors never quote the URL or the answer, which may hold a key."""
    import httpx

    picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"}}
    message = {"role": "user", "content": [{"type": "text", "text": _PROMPT}, picture]}
    key = settings.caption_key
    try:
        base = httpx.URL(url)
        response = httpx.post(
            base.copy_with(path=base.path.rstrip("/").removesuffix(_PATH) + _PATH),
            json={"model": settings.caption_model, "messages": [message], "temperature": 0, "max_tokens": 200},
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            timeout=httpx.Timeout(SECONDS, connect=5),
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"caption_url cannot be reached ({type(error).__name__})") from None
    if not response.is_success:
        raise UnavailableError(f"caption_url answered with HTTP {response.status_code}")
    try:
        return response.json()["choices"][0]["message"]["content"].strip()
    except ValueError, LookupError, TypeError, AttributeError:
        raise UnavailableError("caption_url did not answer with a chat completion") from None
