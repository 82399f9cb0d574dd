"""Sources as the aligner sees them, made from bare texts."""

from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.matching.items import Item


def items(*texts):
    """Each text is a title, a newline and a body. Its source's id is its position."""
    analyses = analyse([Text(text, None, None, "news", None) for text in texts])
    return [
        Item(
            str(n),
            "news",
            None,
            None,
            None,
            [],
            text.partition("\n")[0],
            a.language,
            "report",
            [],
            a.entities,
            [],
            a.words,
        )
        for n, (text, a) in enumerate(zip(texts, analyses, strict=True))
    ]
