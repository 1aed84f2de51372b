"""Faults that a running daemon must outlive."""

import os
import signal
import socket
import sys
import textwrap
import time
from pathlib import Path

import pytest

from nidsd.models.model_file import load_model, save_model
from tests.lab import wait_until
from tests.lab.actors.cast import start_forger
from tests.lab.office import NEEDS, ONLY_PROBES
from tests.lab.servers import USER, start_vsftpd
from tests.running import alerts_in, read_rows, records_in

pytestmark = pytest.mark.needs(*NEEDS)


def sources_in(path):
    return [alert["src_ip"] for alert in alerts_in(path.read_text())] if path.exists() else []


def wait_for_source(path, scanner):
    wait_until(lambda: scanner in sources_in(path), f"an alert in {path}")


@pytest.mark.needs("hping3")
def test_one_syn_on_a_silent_link_is_judged(office):
    office.server.ignore()
    sensor = office.watch("--filter", "tcp")
    office.client.run("hping3", "-n", "-S", "-c", 1, "-p", 80, office.server.ipv4, check=False)
    sensor.wait_for_metric("nidsd_batch_size_sum", 1)
    assert (sensor.metric("nidsd_flows_open"), sensor.metric("nidsd_flows_total")) == (1, 0)
    assert sensor.stop() == 1


def test_sigterm_writes_every_open_flow_and_ends_incidents(office, tmp_path):
    sensor = office.watch(*ONLY_PROBES, "--flows", tmp_path / "flows.csv", "--ring-mib", 64)
    office.probe(90_000)  # more rows than the queue holds
    assert sensor.stop() == 90_000
    assert (tmp_path / "flows.csv").read_text().count("\n") == 90_001
    states = [record["nidsd"]["state"] for record in records_in(sensor.process.stdout)]
    assert states.count("start") == states.count("end") > 0


@pytest.mark.needs("hydra", "vsftpd")
def test_a_flood_fills_the_table_and_hides_nothing(office):
    start_vsftpd(office.server, fail_delay=False)
    crowd = office.lab.lan_host("crowd", owns=["10.8.0.0/17"])
    crowd.ignore()
    office.server.ignore("tcp dport 80")
    sensor = office.watch("--max-flows", 1024)
    order = {"kind": "syn", "ports": (80, 80), "source_ports": (1024, 65535), "sizes": (0, 0)}
    sources = [f"10.8.{number // 250}.{number % 250 + 1}" for number in range(30_000)]
    start_forger(
        crowd, 60, sources=sources, target=office.server.ipv4, count=150_000, rate=3000, **order
    )
    sensor.wait_for_alerts()
    guess = "hydra", "-I", "-l", USER, "-x", "3:3:a", "-t", 2, office.server.ipv4, "ftp"
    office.client.start("env", "--chdir", office.client.folder, *guess, time_limit=45)
    flood, guessing = sensor.wait_for_alerts(2, timeout=45)
    assert flood["nidsd"]["class"] == "ddos"
    assert (guessing["nidsd"]["class"], guessing["src_ip"]) == ("bruteforce", office.client.ipv4)
    assert sensor.metric("nidsd_flows_open") <= 1024
    evicted = sensor.metric("nidsd_flows_evicted_total")
    assert sensor.metric("nidsd_flows_total") >= evicted - 1024 > 0
    crowd.close_processes()
    office.client.close_processes()
    sensor.stop()


def test_a_stalled_reader_costs_rows_but_no_packet_or_alert(office, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    sensor = office.watch(
        *ONLY_PROBES, "--flows", tmp_path / "pipe", "--max-flows", 16, "--ring-mib", 64
    )
    office.probe(90_000)
    time.sleep(10)
    sensor.wait_for_metric("nidsd_packets_used_total", 90_000)
    assert sensor.alerts
    assert sensor.metric("nidsd_output_queue_bytes", output="flows") > 30e6
    lost = sensor.metric("nidsd_output_lost_lines_total", output="flows")
    assert lost > 0

    os.set_blocking(reader, True)
    with os.fdopen(reader) as pipe:
        lines = [pipe.readline() for _ in range(1 + 90_000 - 16 - int(lost))]
    assert {line.count(",") for line in lines} == {82}
    sensor.wait_for(lambda: not sensor.metric("nidsd_output_queue_bytes"), "an empty queue")
    assert sensor.stop() == 90_000  # with the pipe closed


def test_rotation_by_rename_and_by_truncation(office, tmp_path):
    log, rows = tmp_path / "alerts.json", tmp_path / "flows.csv"
    sensor = office.watch("--alerts", log, "--flows", rows)
    wait_for_source(log, first := office.scan())
    log.rename(tmp_path / "alerts.json.1")
    sensor.reload()
    wait_for_source(log, second := office.scan())
    assert (sources_in(tmp_path / "alerts.json.1"), sources_in(log)) == ([first], [second])

    for path in (log, rows):
        os.truncate(path, 0)
    wait_for_source(log, third := office.scan())
    sensor.stop()
    assert sources_in(log) == [third]
    assert sum(row["src_addr"] == third for row in read_rows(rows.read_text())) >= 300
    assert not (log.stat().st_mode | rows.stat().st_mode) & 0o007


def test_a_full_disk_loses_rows_and_keeps_alerts_for_later(office, tmp_path):
    small_disk = "sh", "-c", f'mount -t tmpfs -o size=256k none {tmp_path} && exec "$@"', "sh"
    outputs = "--alerts", tmp_path / "alerts", "--flows", tmp_path / "flows"
    sensor = office.watch(*outputs, under=small_disk)
    disk = Path(f"/proc/{sensor.process.pid}/root{tmp_path}")
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(300_000))
    scanner = office.scan()
    sensor.wait_for_metric("nidsd_output_lost_lines_total", 300, output="flows")
    sensor.wait_for_metric("nidsd_output_queue_bytes", 1, output="alerts")

    (disk / "filler").unlink()
    wait_for_source(disk / "alerts", scanner)
    office.scan()
    sensor.wait_for_metric("nidsd_output_lines_total", 100, output="flows")
    assert {line.count(",") for line in (disk / "flows").read_text().splitlines()} == {82}
    assert sensor.metric("nidsd_output_lost_lines_total", output="alerts") == 0
    sensor.stop()


def test_a_reload_keeps_flows_and_a_bad_one_changes_nothing(office, save, tmp_path):
    config, model = save("", "nidsd.toml"), load_model("gateway")
    sensor = office.watch("--config", config)
    office.probe(5)
    foreign = model.with_info(features=["humidity", *model.info.features[1:]])
    save_model(foreign, tmp_path / "foreign")
    for setting, cause in {
        f"model = '{tmp_path}/foreign'": "humidity",
        "alerts = '/nonexistent/alerts'": "folder is missing",
        "filter = 'prot 80'": "prot 80",
        "max_flow = 9": "unknown setting",
    }.items():
        config.write_text(f"suppress = 'class=portscan'\n{setting}")
        sensor.reload()
        sensor.wait_for_log(cause)
    assert sensor.metric("nidsd_reloads_total", result="refused") == 4
    assert sensor.metric("nidsd_model_info", hash=model.hash) == 1
    office.scan()
    sensor.wait_for_alerts()

    save_model(model.with_info(name="mine"), tmp_path / "mine")
    rows = tmp_path / "flows.csv"
    settings = f"model = '{tmp_path}/mine'", f"flows = '{rows}'", "suppress = 'class=portscan'"
    config.write_text("\n".join([*settings, "ring_mib = 8"]))
    sensor.reload()
    sensor.wait_for_log("the change to ring_mib takes a restart")
    assert sensor.metric("nidsd_model_info", name="mine") == 1
    assert sensor.metric("nidsd_incidents_open") == 0  # the new rule has ended it
    office.scan()
    sensor.wait_for_metric("nidsd_alerts_suppressed_total", 1, reason="rule")

    config.write_text(f"model = 'lycos78'\nflows = '{rows}'\nfilter = 'tcp'")
    sensor.reload()
    office.probe(5, first=5)
    sensor.stop()
    assert len(sensor.alerts) == 1
    assert sum(row["ip_prot"] == 17 for row in read_rows(rows.read_text())) == 5


def test_a_rotation_onto_other_columns_puts_no_row_there(office, tmp_path):
    rows = tmp_path / "flows.csv"
    sensor = office.watch(*ONLY_PROBES, "--flows", rows)
    wait_until(rows.read_text, "the header")
    rows.rename(tmp_path / "old.csv")
    rows.write_text("other,columns\n")
    sensor.reload()
    sensor.wait_for_log("it has other columns")
    office.probe(5)
    sensor.stop()
    assert rows.read_text() == "other,columns\n"
    assert len(read_rows((tmp_path / "old.csv").read_text())) == 5


def test_rows_that_wait_at_a_reload_stay_out_of_a_file_of_another_format(office, save, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    config, rows = save(f"flows = '{tmp_path}/pipe'", "nidsd.toml"), tmp_path / "rows.jsonl"
    sensor = office.watch(*ONLY_PROBES, "--config", config, "--max-flows", 16)
    office.probe(2000)
    sensor.wait_for_metric("nidsd_flows_total", 2000 - 16)
    assert sensor.metric("nidsd_output_queue_bytes", output="flows") > 0
    config.write_text(f"flows = '{rows}'")
    sensor.reload()
    os.set_blocking(reader, True)
    with os.fdopen(reader) as pipe:
        earlier = read_rows(pipe.read())
    sensor.stop()
    later = records_in(rows.read_text())
    assert len(earlier) + len(later) == 2000
    assert 0 < len(later) <= 16


def with_fault(source):
    """A prefix for nidsd's command, which runs this source in its process first."""
    program = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    return sys.executable, "-c", f"{textwrap.dedent(source)}\n{program}"


def test_alerts_that_wait_are_written_when_a_fault_ends_the_daemon(office, tmp_path):
    fault = f"""
        import os, time
        from nidsd.daemon.capture.live.source import LiveSource
        from nidsd.daemon.outputs.line_file import LineFile
        tick, write, holding = LiveSource.tick, LineFile.write, []
        def slow_write(self, chunk):
            if self.path == "{tmp_path}/alerts":
                holding.append(chunk)
                time.sleep(1.5)
            write(self, chunk)
        LineFile.write = slow_write
        LiveSource.tick = lambda self: 1 / 0 if holding else tick(self)
    """
    sensor = office.watch("--alerts", tmp_path / "alerts", under=with_fault(fault))
    scanner = office.scan()
    assert sensor.process.wait() == 1
    assert "ZeroDivisionError" in sensor.process.stderr
    assert sources_in(tmp_path / "alerts") == [scanner]


def test_health_fails_while_an_output_is_broken(office, tmp_path):
    fault = f"""
        import os
        from nidsd.daemon.outputs.line_file import LineFile
        write = LineFile.write
        def broken_write(self, chunk):
            if self.path == "{tmp_path}/alerts" and not os.path.exists("{tmp_path}/mended"):
                raise ValueError("a fault of its own")
            write(self, chunk)
        LineFile.write = broken_write
    """
    sensor = office.watch("--alerts", tmp_path / "alerts", under=with_fault(fault))
    assert sensor.get("/healthz") == "ok\n"
    office.scan()
    sensor.wait_for_metric("nidsd_output_lost_lines_total", 1, output="alerts")
    sensor.wait_for_log("a fault of its own")
    assert "broken" in sensor.get("/healthz")
    (tmp_path / "mended").touch()
    wait_for_source(tmp_path / "alerts", office.scan())
    sensor.wait_for(lambda: sensor.get("/healthz") == "ok\n", "it to recover")
    sensor.stop()


def listener(path):
    receiver = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    receiver.bind(str(path))
    receiver.settimeout(30)
    return receiver


def test_alerts_wait_for_syslog_to_come_up(office):
    path = office.gateway.folder / "log"
    sensor = office.watch("--syslog", path)
    office.scan()
    (alert,) = sensor.wait_for_alerts()
    with listener(path) as syslog:
        head, _, line = syslog.recv(65536).decode().partition(": ")
        assert (head, alerts_in(line)) == (f"<26>nidsd[{sensor.process.pid}]", [alert])
        sensor.stop()


def test_systemd_is_told_of_each_state(office):
    path, told = office.gateway.folder / "notify", []

    def expect(word):
        while not told or word not in told[-1]:
            told.append(systemd.recv(4096).decode())

    with listener(path) as systemd:
        sensor = office.watch(env={"NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "4000000"})
        for word in ("READY=1", "WATCHDOG=1"):
            expect(word)
        sensor.process.send_signal(signal.SIGHUP)
        for word in ("RELOADING=1\nMONOTONIC_USEC=", "READY=1"):
            expect(word)
        sensor.stop()
        expect("STOPPING=1")


def test_health_fails_while_the_pipeline_is_stuck(office, save):
    config = save("", "nidsd.toml")
    sensor = office.watch("--config", config)
    config.unlink()
    os.mkfifo(config)  # reading it hangs, as on a dead network disk
    sensor.process.send_signal(signal.SIGHUP)
    sensor.wait_for(lambda: "stuck" in sensor.get("/healthz"), "it to fail")
    config.write_text("")
    sensor.wait_for(lambda: sensor.get("/healthz") == "ok\n", "it to recover")
    sensor.stop()


def test_scrapers_that_stall_hold_up_nothing(office):
    sensor = office.watch(*ONLY_PROBES)
    script = (
        "import socket, time\n"
        "held = [socket.create_connection(('127.0.0.1', 9788)) for _ in range(60)]\n"
        "print('holding', flush=True); time.sleep(30)"
    )
    stallers = office.gateway.start(sys.executable, "-S", "-c", script)
    stallers.wait_for(lambda: stallers.stdout, "its connections")
    office.probe(200)
    sensor.wait_for_alerts()
    assert sensor.stop() == 200
