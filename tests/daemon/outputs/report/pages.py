"""Makes reports, and reads them as text."""

import html
import re

from tests.traffic import conversation


def report_of(nidsd, capture, tmp_path, *options):
    result = nidsd("--pcap", capture, "--report", tmp_path / "report.html", *options)
    assert result.status == 0, result.stderr
    return (tmp_path / "report.html").read_text()


def text_of(markup):
    return " ".join(
        html.unescape(re.sub("<.*?>", "", re.sub("<(small|d[dt])>", " ", markup))).split()
    )


def section(page, name):
    return page.split(f'<h2 id="{name}">')[1].split("<h2")[0]


def table(page, name):
    """The cells of each row, without the bar that draws its share."""
    rows = re.findall("<tr>(<td.*?)(?=<tr>|</table>)", section(page, name), re.DOTALL)
    cells = (re.split("(?=<td)", row)[1:] for row in rows)
    return [[text_of(cell) for cell in row if 'class="share"' not in cell] for row in cells]


def findings(page, name):
    return [text_of(one) for one in re.findall("(?s)<summary.*?</details>", section(page, name))]


def beacon(client="10.0.0.7", server="203.0.113.5", at=0, times=range(0, 1200, 30)):
    return [
        packet
        for number, time in enumerate(times)
        for packet in conversation(at + time, f"{client}:{40000 + number}", f"{server}:8443")
    ]
