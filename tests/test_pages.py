"""The site that `nbdev-docs` has built, and the report, as a browser shows them."""

import os
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from shm_nb.assessment import Assessment
from shm_nb.simulate.made_up import made_up

PHONE = {"width": 390, "height": 844}
#: What sticks out of the screen, is cut off, or is an equation that does not fit. Tables and code may scroll.
OVERFLOWS = """() => {
    const width = document.documentElement.clientWidth, found = [];
    document.querySelectorAll("details").forEach(details => details.open = true);
    if (document.documentElement.scrollWidth > width) found.push("the page");
    const visit = element => {
        const box = element.getBoundingClientRect(), {overflowX, opacity} = getComputedStyle(element);
        const wider = overflowX != "visible" && element.scrollWidth > element.clientWidth + 2;
        const mayScroll = overflowX == "auto" && !element.matches(".term, math");
        if (box.width <= 1 && overflowX != "visible" || opacity == "0") return;
        if (box.left < -1 || box.right > width + 1 || wider && !mayScroll)
            found.push(`${element.tagName.toLowerCase()}: ${element.textContent.trim().slice(0, 60)}`);
        else if (!wider && element.tagName != "math") [...element.children].forEach(visit);
    };
    visit(document.querySelector("main") ?? document.body);
    return found;
}"""


@pytest.fixture(scope="module")
def site():
    folder = Path(__file__).resolve().parent.parent / "_docs"
    if not (folder / "index.html").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `nbdev-docs` first")
    return folder


@pytest.fixture
def phone(browser):
    with browser.new_page(offline=True, viewport=PHONE) as page:
        yield page


class Page(HTMLParser):
    "The anchors that a page defines, the addresses that it links to and loads, and its mute pictures."

    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loads, self.mute = {""}, set(), set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.anchors.add(attributes.get("id"))
        if address := attributes.get("src") or attributes.get("href"):
            (self.links if tag == "a" else self.loads).add(address)
        if tag == "img" and not attributes.get("alt"):
            self.mute.append(address[:60])


def faults(site):
    pages = {path: Page(path) for path in site.resolve().rglob("*.html")}
    for path, page in pages.items():
        yield from (f"{path.name}: no alt text for {address}" for address in page.mute)
        for address in sorted(page.links | page.loads):
            url = urlsplit(address)
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if url.netloc and address in page.loads:
                yield f"{path.name}: loads {address} from the network"
            elif url.scheme or url.netloc:
                continue
            elif not target.exists() or target.suffix == ".ipynb":
                yield f"{path.name}: broken link to {address}"
            elif target in pages and unquote(url.fragment) not in pages[target].anchors:
                yield f"{path.name}: no such heading, {address}"


def test_links_hold_pictures_have_alt_text_and_nothing_needs_the_network(site):
    assert list(faults(site)) == []


@pytest.mark.parametrize("name", ["index.html", "tutorials/paper.html"])
def test_each_stage_is_linked_from(name, site, phone):
    phone.goto((site / name).as_uri())
    linked = phone.eval_on_selector_all("main a", "links => links.map(a => a.pathname.split('/').pop())")
    assert {"dtw.html", "graph.html", "network.html", "cdi.html", "ghi.html"} <= set(linked)


@pytest.mark.parametrize("share", range(4))
def test_no_page_overflows_a_phone(share, site, phone):
    found = {}
    for path in sorted(site.rglob("*.html"))[share::4]:
        phone.goto(path.as_uri())
        if overflows := phone.evaluate(OVERFLOWS):
            found[path.relative_to(site).as_posix()] = overflows
    assert found == {}


def test_the_report_fits_a_phone(phone, tmp_path):
    example = made_up()
    phone.goto(Assessment(example.findings, example.summaries).report(tmp_path / "report.html").as_uri())
    assert phone.evaluate(OVERFLOWS) == []
    scrolled = phone.eval_on_selector_all(".scrolls", "all => all.map(t => t.scrollWidth - t.clientWidth)")
    assert len(scrolled) > 4 and not any(scrolled)


@pytest.mark.parametrize(
    ("html", "overflows"),
    [
        ('<div style="overflow: auto"><p style="width: 500px">a table</p></div>', False),
        ('<p style="width: 500px">wide</p>', True),
        ('<div style="overflow: hidden"><p style="width: 500px">cut</p></div>', True),
        (f'<math display="block" style="overflow: auto">{"<mi>x</mi>" * 99}</math>', True),
    ],
    ids=["scrolls", "wide", "cut", "equation"],
)
def test_an_overflow_is_noticed(html, overflows, phone):
    phone.set_content(html)
    assert bool(phone.evaluate(OVERFLOWS)) == overflows


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ('<a href="../b.html#here"></a><a href="#"></a><a href="https://example.org"></a>', ""),
        ('<a href="b.html"></a>', "broken link to b.html"),
        ('<a href="../b.html#gone"></a>', "no such heading, ../b.html#gone"),
        ('<img src="../b.html">', "no alt text for ../b.html"),
        ('<script src="//example.org/x.js"></script>', "loads //example.org/x.js from the network"),
    ],
)
def test_a_fault_is_noticed(html, fault, tmp_path):
    (tmp_path / "guide").mkdir()
    (tmp_path / "guide/a.html").write_text(html)
    (tmp_path / "b.html").write_text('<h2 id="here">')
    assert list(faults(tmp_path)) == ([f"a.html: {fault}"] if fault else [])
