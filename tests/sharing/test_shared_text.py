"""Event text stays text in a shared page, and a reply still reads as it was meant to."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.events import Agent, view
from support.pages import Page, everywhere, page_of

from aep_tui.query.sharing import prose, quoting

FORMS = pytest.mark.parametrize("suffix", ["html", "md"])
PROSE = {
    *("p", "a", "em", "strong", "s", "code", "pre", "br", "hr", "blockquote", "ul", "ol", "li"),
    *("table", "thead", "tbody", "tr", "th", "td", "h4", "h5", "h6"),
}
FRAME = {"html", "head", "meta", "title", "style", "body", "main", "header", "footer", "h1", "h2"}
OURS = FRAME | {
    *("h3", "nav", "dl", "dt", "dd", "div", "span", "small", "b", "i", "bdi", "aside"),
    *("section", "details", "summary", "ins", "del"),
}
PARTS = [
    *("<x>", "`<x>`", "<script>", "</details>", "<!--", '" onclick="x', "'", "&#x202e;", "&lt;"),
    *("`", "``", "```", "`" * 90, "~~~", "~~", "\n", "\n", "\n\n", " ", "    ", "\t", "\xa0"),
    *("> ", "- ", "* ", "1. ", "# ", "|", "a|b\n-|-\n", ":-:", "---", "===", "*", "**", "_", "\\"),
    *("[", "]", "](https://a.example)", "](javascript:x)", "](data:,x)", "]: ", "(", ")", "a"),
    *("![i](https://a.example/i)", "!", "https://a.example/", "www.a.org/", "//a.org/"),
    *("<https://a.example/%E2%80%AE>", "<javascript:x>", "ftp://a.org", "\u202e", "\x1b", "\r"),
    *("https://xn--a-qin.org", " a.org/%E2%80%AE"),
    *("\x00", "\ud800", "[t](https://a.example '&#x202e;')"),
]
hostile = st.lists(st.sampled_from(PARTS), min_size=1, max_size=16).map("".join)


def assert_inert(page, tags):
    assert {tag for tag, _ in page.elements} <= tags
    for _, attributes in page.elements:
        assert not any(name.startswith("on") for name in attributes)
        assert re.match("https?://|#at-", attributes.get("href", "#at-"))
    said = page.text + "".join(v or "" for _, given in page.elements for v in given.values())
    assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", said)


def reply(text, suffix):
    agent = Agent()
    agent.emit("run.finished", {"summary": text}, run="r1")
    return page_of(view(agent.events), suffix)


@settings(max_examples=300)
@given(hostile)
def test_a_reply_stays_inside_its_quotation_and_loses_no_tag(text):
    tokens = prose.parse(text := prose.legible(text))
    written = [quoting.plain(text), quoting.fenced(text), quoting.formatted(tokens or [])]
    pages = [Page(f"{quoting.quoted(one)}\n\nEND", "md") for one in written]
    assert {page.around("END") for page in pages} == {("p",)}
    for page in [*pages, Page(prose.html(tokens or []), "html")]:
        assert_inert(page, PROSE)
        links = "".join(attributes.get("href", "") for _, attributes in page.elements)
        assert tokens is None or page.text.count("<x>") >= text.count("<x>") or links


@FORMS
def test_no_text_anywhere_adds_to_the_frame_of_the_page(suffix):
    def frame(page):
        tags = FRAME | {"h3", "details", "section"}
        return [tag for tag, _ in page.elements if tag in tags], page.around("Exported by")

    harmless = frame(page_of(everywhere("words"), suffix))

    @settings(max_examples=40)
    @given(hostile.map("w{}".format))
    def check(text):
        assert_inert(page := page_of(everywhere(text), suffix), PROSE | OURS)
        assert frame(page) == harmless

    check()


@FORMS
def test_a_reply_keeps_its_formatting(suffix):
    page = reply(
        "# Plan\n\n**bold**, *slanted*, ~~gone~~, `a<b>`, [docs](https://a.example/x_(1))\n\n"
        "3. third\n   - inner\n\n     ```python\n     if a < b: pass\n     ```\n\n"
        "| Name | Size |\n|---|--:|\n| `x\\|y` | twelve |\n\nsnake_case ⚠️ 👩‍💻\tend",
        suffix,
    )
    expected = {"Plan": "h4", "bold": "strong", "slanted": "em", "gone": "s", "a<b>": "code"}
    expected |= {"docs": "a", "twelve": "td", "if a < b": "code", "snake_case ⚠️ 👩‍💻\t": "p"}
    assert {words: page.around(words)[-1] for words in expected} == expected
    assert page.around("if a < b")[-6:] == ("ol", "li", "ul", "li", "pre", "code")
    assert ("ol", {"start": "3"}) in page.elements
    assert ("a", {"href": "https://a.example/x_(1)"}) in page.elements
    assert "td" in page.around("x|y")


@FORMS
@pytest.mark.parametrize(
    "text",
    [
        "> " * 30 + "KEPT",
        "a|b\n-|-\n1|2|KEPT",
        "[ref]: https://a.example/KEPT",
        "```two words KEPT\n```",
        "[a](" * 20_000 + "KEPT",
    ],
    ids=["deep", "extra cell", "definition", "fence's info", "long"],
)
def test_what_a_parser_would_drop_is_kept(text, suffix):
    assert "KEPT" in reply(text, suffix).text


@pytest.mark.parametrize("mark", ["[", "- a\n", "*_"])
def test_a_reply_that_is_all_marks_is_not_parsed(mark):
    assert prose.parse(mark * 1000)
    assert prose.parse((mark * 1000 + "\n\n") * 5) is None


def test_only_a_language_is_named_on_a_fence():
    assert "```\n> graph TD" in reply("```mermaid\ngraph TD\n```", "md").source
