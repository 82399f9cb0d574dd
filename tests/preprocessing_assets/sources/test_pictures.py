import io
import json
import threading
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from preprocessing_assets.sources.pictures import add_picture_text, read_media, stills
from preprocessing_assets.sources.pictures.ocr import SIDE, Line, arrange
from preprocessing_assets.sources.pictures.stills import MAX_FRAMES, read_stills
from preprocessing_assets.sources.records import Media, Source
from resources.errors import UserError
from resources.settings import Settings
from tests.drawn_media import draw_text, encode, write_video

NOTICE = "Bridge closed until Friday"
SQUARE = (192, 192)  # OCR enlarges a picture by its shorter side, so a narrow one costs several times as much
BLANK = encode(Image.new("RGB", (8, 8), "white"))


@pytest.fixture
def vision_model():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps(server.answer).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = [], 200
        server.answer = {"choices": [{"message": {"content": "A **flooded** <b>street</b> https://example.org/a"}}]}
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def post(*media, text=""):
    return Source("1", "twitter", "1", "a.bcp", 1, text, media=list(media))


@pytest.mark.parametrize(("text", "turn"), [("大桥封闭至周五", 0), (NOTICE, 90), (NOTICE, 180), (NOTICE, 270)])
def test_a_loose_image_gives_its_text_whichever_way_up(tmp_path, text, turn):
    draw_text(text, SQUARE).rotate(turn, expand=True).save(tmp_path / "a.png")
    source = read_media(tmp_path, "a.png", Settings(home=tmp_path))
    assert (source.source_type, source.tweet_topic, source.media) == ("media", text, [Media("a.png")])


def test_a_line_on_the_seam_of_a_long_screenshot_is_read_once(tmp_path):
    image = Image.new("RGB", (620, SIDE + 300), "white")
    image.paste(draw_text(NOTICE), (0, SIDE - 55))
    source = post(Media("a.pdf", encode(image)))
    add_picture_text(tmp_path, source, Settings(home=tmp_path))
    assert source.tweet_topic == NOTICE


def test_a_video_gives_each_line_once(tmp_path):
    write_video(tmp_path / "a.mp4", [draw_text(text, SQUARE) for text in ("Storm warning", NOTICE, "Storm warning")])
    assert read_media(tmp_path, "a.mp4", Settings(home=tmp_path)).tweet_topic == f"Storm warning\n{NOTICE}"


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.webm", "libvpx"), ("a.avi", "mpeg4")])
def test_key_frames_are_few_and_spread_over_the_video(tmp_path, name, codec):
    video = write_video(
        tmp_path / name, [Image.new("RGB", (32, 32), (level,) * 3) for level in range(0, 250, 5)], codec
    )
    levels = [still.getpixel((9, 9))[0] for still in read_stills(video, 100)]
    assert len(levels) == MAX_FRAMES
    assert levels == sorted(levels) and levels[0] < 10 and levels[-1] > 190


def test_stills_are_upright_opaque_and_small():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert read_stills(encode(Image.new("RGB", (400, 100)), "JPEG", exif=exif), 100)[0].size == (50, 200)
    assert read_stills(encode(Image.new("RGBA", (9, 9))), 100)[0].getpixel((0, 0)) == (255, 255, 255)
    assert read_stills(encode(Image.new("I;16", (9, 9), 0x8000)), 100)[0].getpixel((0, 0)) == (128, 128, 128)
    frames = [Image.new("RGB", (9, 9), colour) for colour in ("red", "blue")]
    assert len(read_stills(encode(frames[0], "GIF", save_all=True, append_images=frames[1:]), 100)) == 2


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(stills, "MAX_PIXELS", 50)
    with pytest.raises(UserError, match="pixels"):
        read_stills(BLANK, 100)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image or video"),
        (encode(draw_text(NOTICE))[:500], "damaged"),
        (b"ffconcat version 1.0\nfile other.mp4\n", "not an image or video"),
    ],
    ids=["empty", "page", "cut", "playlist"],
)
def test_a_bad_file_is_a_reject(tmp_path, data, cause):
    write_video(tmp_path / "other.mp4", [Image.new("RGB", (32, 32))])
    (tmp_path / "a.mp4").write_bytes(data)
    assert cause in read_media(tmp_path, "a.mp4", Settings(home=tmp_path)).reason


def test_a_caption_joins_the_text_and_a_broken_picture_is_a_warning(tmp_path, vision_model):
    draw_text(NOTICE, SQUARE).save(tmp_path / "a.jpg")
    source = post(Media("gone.jpg"), Media("a.jpg"))
    options = {"caption_url": vision_model.url, "caption_model": "eyes", "caption_key": "secret"}
    add_picture_text(tmp_path, source, Settings(home=tmp_path, **options))
    assert source.tweet_topic == f"{NOTICE}\nA flooded street"
    assert [warning.split()[0] for warning in source.warnings] == ["gone.jpg"]
    [(path, authorization, body)] = vision_model.requests
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer secret", "eyes")
    sent = body["messages"][0]["content"][1]["image_url"]["url"]
    assert Image.open(io.BytesIO(b64decode(sent.partition(",")[2]))).size == draw_text(NOTICE, SQUARE).size


@pytest.mark.parametrize(("status", "cause"), [(401, "HTTP 401"), (200, "chat completion")])
def test_a_failed_caption_is_a_warning(tmp_path, vision_model, status, cause):
    vision_model.status, vision_model.answer = status, {"error": "wrong key: secret"}
    source = post(Media("a.pdf", BLANK), Media("a.pdf", BLANK))
    add_picture_text(
        tmp_path, source, Settings(home=tmp_path, caption_url=f"{vision_model.url}/chat/completions?key=secret")
    )
    [warning] = source.warnings
    assert cause in warning and "secret" not in warning
    assert [path for path, *_ in vision_model.requests] == ["/v1/chat/completions?key=secret"]


def test_a_source_with_text_sends_nothing(tmp_path, vision_model):
    source = post(Media("a.pdf", BLANK), text="Flood")
    add_picture_text(tmp_path, source, Settings(home=tmp_path, caption_url=vision_model.url))
    assert (source.tweet_topic, vision_model.requests) == ("Flood", [])


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 3), st.integers(3, 9), st.randoms())
def test_columns_are_read_one_after_another_between_lines_that_span_them(columns, rows, rng):
    lines = []
    for band in (0, 300):
        lines.append(Line(f"title{band}", 0, band, columns * 220 - 20, band + 10))
        for column in range(columns):
            for row in range(rows):
                left, top = column * 220 + rng.random(), band + 20 + row * 12 + rng.random()
                lines.append(Line(f"line{len(lines)}", left, top, left + 200, top + 10))
    assert arrange(rng.sample(lines, len(lines))).split() == [line.text for line in lines]


def test_wrapped_lines_are_joined_and_a_table_is_read_by_rows():
    texts = ["The ri-", "ver rose", "fast", "河水", "上涨"]
    prose = [Line(text, 0, 12 * row, 200, 12 * row + 10) for row, text in enumerate(texts)]
    assert arrange(prose) == "The river rose fast 河水上涨"
    cells = [Line(f"{x}{y}", 100 * x, 12 * y, 100 * x + 30, 12 * y + 10) for x in range(3) for y in range(2)]
    assert arrange(cells) == "00\t10\t20\n01\t11\t21"


def test_a_video_in_an_unknown_coding_is_a_reject(tmp_path):
    video = write_video(tmp_path / "a.avi", [draw_text("Pier shut").resize((320, 64))])
    video.write_bytes(video.read_bytes().replace(b"FMP4", b"ZZZZ"))
    assert "unknown coding" in read_media(tmp_path, "a.avi", Settings(home=tmp_path)).reason
