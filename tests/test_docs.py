import re

from tests.paths import ROOT
from tests.reference import pages


def test_the_references_are_current():
    for path, text in pages().items():
        assert path.read_text() == text, "run: python -m tests.reference"


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page.parent / target if target else page, anchor)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert links
    assert [path for path, _ in links if not path.exists()] == []
    assert [(path, one) for path, one in links if one and one not in anchors_in(path)] == []
