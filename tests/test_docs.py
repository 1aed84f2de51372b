import re

from tests.paths import ROOT
from tests.reference import pages


def test_the_references_are_current():
    for path, text in pages().items():
        assert path.read_text() == text, "run: python -m tests.reference"


def test_every_link_leads_to_a_file():
    links = [
        page.parent / target
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
