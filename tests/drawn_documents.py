"""PDFs that are laid out for the tests."""

import pymupdf


def two_columns(pages):
    """Each page is a dict of four headings and their texts. The headings of the two columns stand level."""
    with pymupdf.open() as document:
        for sections in pages:
            page = document.new_page()
            for place, (heading, text) in enumerate(sections.items()):
                left, top = 50 + 260 * (place // 2), 120 + 330 * (place % 2)
                font, size = ("helv", 14) if heading.isascii() else ("china-s", 11)
                page.insert_text((left, top), heading, fontsize=size, fontname=font)
                page.insert_textbox((left, top + 8, left + 235, top + 310), text, fontsize=10, fontname=font)
        return document.tobytes()
