"""Papers in arXiv's HTML."""

import pytest

from eventalign.papers.full_texts import search_part
from preprocessing_assets.sources.documents.latexml import read_paper
from resources.errors import UserError
from tests.driving import take_in
from tests.eventalign.papers.lists import write

PAPER = r"""<!DOCTYPE html><html><head><title>Tides</title></head><body><nav class="ltx_TOC">Contents</nav>
<div id="watermark-tr">arXiv:2501.00007v2 [cs.CL] 03 Feb 2025</div>
<article class="ltx_document">
<h1 class="ltx_title ltx_title_document">Tides of<br>a harbour<span class="ltx_note">Funded by a port.</span></h1>
<div class="ltx_authors"><span class="ltx_personname">Ada Lindqvist<math alttext="{}^{1,2}"><mn>1</mn></math>,<br>
Tomas Okafor<sup>2</sup><br><sup>1</sup>Port School, North Quay</span>
<span class="ltx_personname">Li Na<br>Gauge Institute</span><span class="ltx_author_notes">li@example.org</span></div>
<div class="ltx_abstract"><h6 class="ltx_title">Abstract.</h6><p>We measure tides.</p></div>
<section class="ltx_section" id="S1"><h2 class="ltx_title"><span class="ltx_tag">1 </span>Gauges</h2>
<p>Tides<span class="ltx_note"><sup class="ltx_note_mark">1</sup>In calm weather.</span> rise while
<math alttext="a_1 &lt;b&gt; c_2 *x*"><mi>a</mi></math>, see <a href="#S1.F1">below</a> and
<a href="https://example.org/data">our data</a> or <a href="javascript:run()">this</a>.</p>
<table class="ltx_equation" id="S1.E1"><tr class="ltx_equation"><td><math alttext="\displaystyle h=%
5\%"></math></td><td><span class="ltx_tag">(1)</span></td></tr></table>
<section class="ltx_subsection" id="S1.SS1"><h3 class="ltx_title">1.1 Piers</h3>
<figure class="ltx_figure" id="S1.F1"><figure class="ltx_figure"><img src="x1.png"><figcaption>(a)</figcaption></figure>
<img src="2501.00007v2/x2.png"><figcaption>Figure 1: A pier.</figcaption></figure>
<figure class="ltx_table" id="S1.T1"><figcaption>Table 1: Heights.</figcaption><table class="ltx_tabular">
<tr class="ltx_tr"><th rowspan="2">Pier</th><th colspan="2">Height</th></tr>
<tr class="ltx_tr"><td>low</td><td>high</td></tr></table></figure></section></section>
<section class="ltx_bibliography"><h2 class="ltx_title">References</h2><ul><li class="ltx_bibitem" id="bib.bib1">
<span class="ltx_tag_bibitem">[1]</span><span class="ltx_bibblock">N. Haddad.</span>
<span class="ltx_bibblock"><a href="/abs/2301.00001">Moons</a>.</span></li></ul></section>
<section class="ltx_appendix" id="A1"><h2 class="ltx_title">Appendix A Proofs</h2><p>They are short.</p></section>
</article><footer>Report an issue</footer></body></html>"""
URL = "https://arxiv.org/html/2501.00007v2"


def test_structure():
    content = read_paper(PAPER, "saved.html")
    paper = content.paper
    assert (content.title, content.url, content.time, content.warnings) == (
        "Tides of a harbour",
        URL,
        "03 Feb 2025",
        [],
    )
    assert (paper["authors"], paper["abstract"]) == (["Ada Lindqvist", "Tomas Okafor", "Li Na"], "We measure tides.")
    assert [(s["title"], s["level"]) for s in paper["sections"]] == [("1 Gauges", 1), ("1.1 Piers", 2)]
    assert paper["sections"][0]["text"] == (
        "Tides rise while $a_1 <b> c_2 *x*$, see below and our data or this.\n\nIn calm weather.\n\n$h=5\\%$ (1)"
    )
    assert [(a["title"], a["text"]) for a in paper["appendices"]] == [("Appendix A Proofs", "They are short.")]
    images = [f"{URL}/x1.png", f"{URL}/x2.png"]
    assert paper["figures"] == [
        {"id": "S1.F1", "url": f"{URL}#S1.F1", "caption": "Figure 1: A pier.", "images": images}
    ]
    assert [table["rows"] for table in paper["tables"]] == [[["Pier", "Height", ""], ["", "low", "high"]]]
    assert paper["formulas"] == [{"id": "S1.E1", "url": f"{URL}#S1.E1", "number": "(1)", "latex": r"h=5\%"}]
    assert [(r["label"], r["text"]) for r in paper["references"]] == [("[1]", "N. Haddad. Moons.")]
    assert paper["links"] == ["https://example.org/data", "https://arxiv.org/abs/2301.00001"]
    starts = [(section, content.text[offset:].partition("\n")[0]) for offset, _, section in content.outline]
    sections = ("Abstract", "1 Gauges", "1.1 Piers", "Appendix A Proofs")
    assert starts == [(None, content.title), *((name, name) for name in sections)]


def test_no_address_is_made_up():
    paper = read_paper(PAPER.replace("arXiv:2501.00007v2", ""), "saved.html").paper
    assert (paper["url"], paper["figures"][0]["images"], paper["links"]) == (None, [], ["https://example.org/data"])


def test_damaged_pages():
    assert read_paper(PAPER[:1200], "a.html").warnings == ["the page is cut short"]
    with pytest.raises(UserError, match="nested too deeply"):
        read_paper(PAPER.replace("We measure", "<span>" * 3000), "a.html")


def test_abstract_and_body_are_searched_apart(home, tmp_path):
    take_in(
        home,
        write(tmp_path / "one", {"papers-a/tides.html": PAPER.encode(), "documents/a.md": b"# Tides\n\nTides, tides."}),
    )
    assert [hit.section for hit in search_part(home, "tides", "abstract", 5)] == ["Abstract"]
    body = [hit.section for hit in search_part(home, "tides", "body", 5)]
    assert body == ["1 Gauges"]
