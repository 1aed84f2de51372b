"""The table of classes, and the manual's example of a new one."""

import re
import sys
import tomllib

from nidsd.daemon import detection
from nidsd.daemon.findings.classes import CLASSES, AttackClass
from tests.messages import CLOUD, LAPTOP, visit
from tests.paths import ROOT
from tests.traffic import in_order, pcap


def test_every_class_has_its_own_id_and_says_what_to_do():
    assert len({row.signature_id for row in CLASSES.values()}) == len(CLASSES)
    assert all(row.meaning and row.lookalikes and row.advice for row in CLASSES.values())


def test_the_manuals_folder_and_row_make_a_detector(nidsd, save, tmp_path, monkeypatch):
    page = (ROOT / "docs/adding-a-detector.md").read_text()
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.S)
    code, test = (text for language, text in blocks if language == "python")
    (row,) = (tomllib.loads(text) for language, text in blocks if language == "toml")
    save(code, "telnet/detector.py")
    monkeypatch.setattr(detection, "__path__", [*detection.__path__, str(tmp_path)])
    monkeypatch.setitem(CLASSES, "telnet", AttackClass(**row["telnet"]))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    exec(test, defined := {})
    defined["test_telnet_to_the_outside_is_an_alert"](nidsd, save)
    (alert,) = nidsd("-r", save(pcap(in_order(visit(0, CLOUD, 23))))).alerts
    assert (alert["src_ip"], alert["alert"]["signature"]) == (
        LAPTOP,
        "nidsd: telnet to the outside",
    )
