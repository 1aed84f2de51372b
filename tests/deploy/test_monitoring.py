"""The files for systemd, Prometheus and Grafana, under their own tools."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from functools import partial

import pytest

from nidsd.daemon.config.schema import HUB_SETTINGS, Config
from nidsd.daemon.findings.classes import CLASSES, SENSOR_CLASSES
from tests.deploy.alerting import shorten_timers
from tests.lab import Lab
from tests.lab.office import NEEDS, Office
from tests.paths import NIDSD, ROOT

DEPLOY = ROOT / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana/nidsd.json").read_text())


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.needs("systemd-analyze")
@pytest.mark.parametrize("name", ["nidsd.service", "nidsd-console.service", "nidsd-hub.service"])
def test_the_unit_is_valid_and_hardened(save, name):
    unit = ROOT / "systemd" / name
    here = unit.read_text().replace("/opt/nidsd/current/bin/nidsd", str(NIDSD))
    assert output_of("systemd-analyze", "verify", save(here, name)) == ""
    report = output_of("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


@pytest.mark.needs("promtool", "amtool")
def test_the_rules_and_configurations_pass_their_tools():
    output_of("promtool", "test", "rules", DEPLOY / "prometheus/nidsd.rules.test.yml")
    output_of("promtool", "check", "config", DEPLOY / "prometheus/scrape.yml")
    output_of("amtool", "check-config", DEPLOY / "prometheus/alertmanager.yml")


def test_the_example_settings_are_valid_with_every_comment_taken_up():
    text = re.sub(r"^#(?=\w)", "", (DEPLOY / "nidsd.toml").read_text(), flags=re.MULTILINE)
    config = Config.model_validate(tomllib.loads(text))
    sizes = "max_alerts_per_minute", "ring_bytes", "state_mib"
    for key in ("home_networks", "model", "names", "notify_severity", *sizes):
        assert getattr(config, key) == getattr(Config(), key)
    assert config.max_flows == Config(iface=config.iface).flow_capacity


def test_the_hubs_example_settings_are_valid_and_all_used():
    text = re.sub(r"^#(?=\w)", "", (DEPLOY / "hub.toml").read_text(), flags=re.MULTILINE)
    config = Config.model_validate(tomllib.loads(text))
    assert config.model_fields_set <= set(HUB_SETTINGS)
    assert config.metrics == Config(nats=config.nats).metrics_endpoint


def test_the_dashboard_is_what_its_builder_makes():
    assert json.loads(output_of(sys.executable, DEPLOY / "grafana/build_dashboard.py")) == DASHBOARD
    assert DASHBOARD["uid"] == "nidsd"
    assert "id" not in DASHBOARD


def test_every_class_has_a_number_on_the_dashboard():
    queries = [one["expr"] for panel in DASHBOARD["panels"] for one in panel.get("targets", [])]
    shown = {"alerts": set(), "leads": set()}
    for kind, classes in re.findall(r"nidsd_(\w+)_total[^}]*class=~'(.*?)'", "\n".join(queries)):
        shown[kind].update(classes.split("|"))
    assert shown["alerts"] == {name for name in SENSOR_CLASSES if CLASSES[name].can_alert}
    assert shown["alerts"] | shown["leads"] == set(SENSOR_CLASSES)


@pytest.mark.needs("promtool")
def test_a_severe_alert_of_any_class_fires_one_rule(save):
    classes = [name for name in SENSOR_CLASSES if CLASSES[name].can_alert]
    series = [f'nidsd_alerts_total{{class="{name}",severity="1"}}' for name in classes]
    check = {
        "expr": 'count by (class) (ALERTS{severity="critical"})',
        "eval_time": "2m",
        "exp_samples": [{"labels": f'{{class="{name}"}}', "value": 1} for name in classes],
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": one, "values": "0 1 1"} for one in series],
        "promql_expr_test": [check],
    }
    suite = {"rule_files": [str(DEPLOY / "prometheus/nidsd.rules.yml")], "tests": [case]}
    output_of("promtool", "test", "rules", save(json.dumps(suite), "classes.yml"))


@pytest.mark.needs(*NEEDS, "prometheus", "promtool", "nats-server")
def test_prometheus_has_data_for_every_panel_during_an_attack():
    with Lab() as lab:
        office, folder = Office(lab), lab.gateway.new_folder("prometheus")
        shutil.copytree(DEPLOY / "prometheus", folder, dirs_exist_ok=True)
        config = folder / "scrape.yml"
        shorten_timers(folder)
        scrapes_too = "--iface", "lo", "--filter", "not port 9090"
        nobody_listens = "--notify", "json://127.0.0.1:9"
        state = "--state", lab.gateway.new_folder("state")
        fleet = "--nats", "nats://127.0.0.1:4222", "--state", lab.gateway.new_folder("hub")
        broker = "-js", "-a", "127.0.0.1", "-sd", lab.gateway.new_folder("nats")
        lab.gateway.start("nats-server", *broker)
        lab.gateway.start(NIDSD, "hub", *fleet)
        config.write_text(
            config.read_text().replace("  # With a hub:\n", "").replace("\n  # ", "\n  ")
        )
        sensor = office.watch(*scrapes_too, *nobody_listens, *state, "--publish", fleet[1])
        options = f"--config.file={config}", f"--storage.tsdb.path={folder}/data"
        server = lab.gateway.start("prometheus", *options, "--web.listen-address=127.0.0.1:9090")

        def values(query):
            for name, value in {
                "$gateway": ".*",
                "$__rate_interval": "2m",
                "$__range": "1h",
            }.items():
                query = query.replace(name, value)
            request = "--data-urlencode", f"query={query}", "http://127.0.0.1:9090/api/v1/query"
            answer = lab.gateway.run("curl", "--silent", "--fail", *request, check=False).stdout
            results = json.loads(answer)["data"]["result"] if answer else []
            return [float(result["value"][1]) for result in results if result["value"][1] != "NaN"]

        server.wait_for(
            lambda: sum(values('count_over_time(up{job="nidsd"}[1m])')) > 2, "some scrapes", 90
        )
        scanner = office.scan()
        firing = 'ALERTS{alertname="NidsdAttackFromInside", alertstate="firing"}'
        server.wait_for(lambda: values(firing), "the rule to fire")
        server.wait_for(lambda: values("nidsd_notification_failures_total > 0"), "a failure")

        found = {}
        for panel in DASHBOARD["panels"]:
            for target in panel.get("targets", []):
                found[panel["title"]] = values(target["expr"])
                assert found[panel["title"]], target["expr"]
        assert found["Attacks from inside"] == [1]
        assert found["Alerts not yet sent"] == [1]
        assert found["Failed messages"][0] >= 1
        assert found["Sensors down"] == found["Interfaces down"] == found["States down"] == [0]
        for metric in re.findall(
            r"(?<!:)(?:nidsd|process)_\w+", (DEPLOY / "prometheus/nidsd.rules.yml").read_text()
        ):
            server.wait_for(partial(values, metric), metric)
        lab.gateway.run("promtool", "check", "metrics", input=sensor.get("/metrics"))
        server.kill()
        sensor.stop()
    assert [alert["src_ip"] for alert in sensor.alerts] == [scanner]
