"""Tables on standard output."""

from nidsd.daemon.cli.results import show_table
from tests.paths import DEMO


def test_a_table_is_aligned_and_never_cut_or_styled(capsys, monkeypatch):
    for name, value in {"COLUMNS": "20", "FORCE_COLOR": "1", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    long = "a long name " * 40 + "ends"
    names = long, "[bold]x[/nothing] :smile:", "two\nlines\x1b[2J"
    show_table([{"[red]class": name, "f1": 0.5} for name in names], None, "classes")
    assert capsys.readouterr().out.splitlines() == [
        "",
        "[red]class".ljust(len(long)) + "  f1",
        long + "  0.5000",
        "[bold]x[/nothing] :smile:".ljust(len(long)) + "  0.5000",
        "two\\nlines\\x1b[2J".ljust(len(long)) + "  0.5000",
    ]


def test_a_scorecard_shows_each_capture_whole(nidsd, save):
    name = "[bold]" + "x" * 150 + ".pcap"
    save(DEMO.read_bytes(), name)
    labels = save(f"file,label,attacker\n{name},portscan,192.168.1.66\n", "labels.csv")
    header, line, *_ = nidsd("evaluate", labels).stdout.splitlines()
    assert line.split()[:4] == [name, "portscan", "portscan", "1"]
    assert (header.index("class"), len(header)) == (line.index("portscan"), len(line))
