"""Generate the table of word frequencies from wordfreq. docs/alignment.md has the command and the credit."""

import lzma

from wordfreq import top_n_list, zipf_frequency

from alignment_assets.vectors.rarity import WORD_FREQUENCIES

# Posts come in any language, so the function words of other common ones are listed too.
WORDS = {"en": 30_000, "zh": 30_000} | dict.fromkeys(["es", "pt", "fr", "it", "de", "id", "fil", "ru", "ar"], 500)

if __name__ == "__main__":
    rows = sorted(
        (language, -round(zipf_frequency(word, language), 1), word)
        for language, count in WORDS.items()
        for word in top_n_list(language, count)
        if word.isalpha() and not (language == "zh" and word.isascii())
    )
    lines = (f"{language}\t{word}\t{-zipf}" for language, zipf, word in rows)
    WORD_FREQUENCIES.write_bytes(lzma.compress("\n".join(lines).encode()))
