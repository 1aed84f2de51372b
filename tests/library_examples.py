"""Runs the examples of docs/library.md, which are doctests."""

import gzip
import subprocess

from tests.paths import DEMO, INFECTED, ROOT


def run_examples(python, folder):
    (folder / "capture.pcap").write_bytes(gzip.decompress(DEMO.read_bytes()))
    (folder / "infected.pcap").write_bytes(gzip.decompress(INFECTED.read_bytes()))
    (folder / "labels.csv").write_text(
        "file,label,attacker\ncapture.pcap,portscan,192.168.1.66\ncapture.pcap,benign,*\n"
    )
    page = (ROOT / "docs/library.md").read_text()
    (folder / "examples.txt").write_text(page.replace("```", "\n"))
    command = python, "-m", "doctest", "-v", "examples.txt"
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"\n{page.count('>>>')} passed" in done.stdout
