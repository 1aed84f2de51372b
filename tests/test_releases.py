"""What users have stored with a release opens whole."""

import json
import sqlite3
from contextlib import closing

import pytest

from nidsd.daemon.state.database import Database
from nidsd.models.model_file import load_model
from tests import household
from tests.daemon.hub.running import query
from tests.daemon.hub.sites import Direct
from tests.messages import DAY, check_ins, with_macs
from tests.releases import released
from tests.running import records_in
from tests.traffic import pcap, scan

TABLES = {"findings": 17, "devices": 18, "peers": 12, "domains": 3, "routers": 2}
TABLES |= {"mutes": 5, "labels": 2}


@pytest.fixture
def old(tmp_path):
    return released(tmp_path)


def rows_in(state):
    """The columns that version 2 has."""
    return {
        table: [row[:columns] for row in query(state, f"SELECT * FROM {table} ORDER BY 1, 2")]
        for table, columns in TABLES.items()
    }


@pytest.mark.parametrize("owner", ["sensor", "hub"])
def test_status_shows_the_same_findings_and_mutes(nidsd, old, owner):
    then = json.loads((old / owner / "status.json").read_text())
    now = json.loads(nidsd("status", "--json", "--state", old / owner).stdout)
    assert then["incidents"] and then["leads"]
    for part in "incidents", "leads", "mutes":
        assert now[part] == then[part]
    assert query(old / owner, "PRAGMA user_version") == [(2,)], "reading changes nothing"


def test_a_mute_can_be_added_before_nidsd_has_run_on_it(nidsd, old):
    before = nidsd("mute", "--state", old / "sensor").stdout
    assert nidsd("mute", "class=dos", "--state", old / "sensor").status == 0
    assert nidsd("mute", "--state", old / "sensor").stdout.startswith(before)


def test_a_sensor_keeps_every_row(nidsd, save, old):
    before, its_settings = rows_in(old / "sensor"), ("--device-labels", f"{household.NAS}=NAS")
    assert all(before.values())
    assert nidsd("-r", save(pcap([])), "--state", old / "sensor", *its_settings).status == 0
    assert rows_in(old / "sensor") == before


def test_a_sensor_goes_on_with_its_names_labels_mutes_and_beacons(nidsd, save, old, tmp_path):
    camera, plug = household.CAMERA, household.PLUG
    packets = scan(DAY, camera, household.TV) + scan(DAY, plug, household.TV)
    packets += check_ins(DAY, period=300, client=camera)
    options = "--state", old / "sensor", "--leads", tmp_path / "leads"
    (alert,) = nidsd("-r", save(with_macs(packets, household.MACS)), *options).alerts
    source, target = alert["nidsd"]["src_device"], alert["nidsd"]["dest_device"]
    assert (source["label"], source["name"]) == ("Porch", "porch-camera")
    assert target["name"] == "living-room-tv"
    assert (tmp_path / "leads").read_text() == ""


def test_a_hub_keeps_every_row_and_takes_a_released_sensors_messages(old):
    before, messages = rows_in(old / "hub"), json.loads((old / "published.json").read_text())
    hub = Direct(old / "hub")
    with closing(hub.store):
        assert hub.take("north", *messages) == "duplicate"
        assert rows_in(old / "hub") == before
        assert hub.take("west", *messages) == "stored"


def test_a_new_state_has_the_tables_and_indexes_of_a_released_one_brought_up_to_date(old):
    def shape(database):
        with closing(database):
            run = database.connection.execute
            parts = run("SELECT type, name FROM sqlite_schema ORDER BY 1, 2").fetchall()
            return [(name, run(f"PRAGMA {kind}_xinfo({name})").fetchall()) for kind, name in parts]

    stored = sqlite3.connect(old / "sensor/nidsd.db", isolation_level=None)
    assert shape(Database.in_memory()) == shape(Database(stored))


@pytest.mark.usefixtures("any_beacon")
def test_a_calibration_keeps_its_hash_and_its_quiet_channels(nidsd, save, old, tmp_path):
    model = old / "calibrated.safetensors"
    assert load_model(model).hash == "27cf56460715"
    packets = scan(0, household.LAPTOP, household.NAS) + scan(0, household.TV, household.NAS)
    for client in household.PLUG, household.CAMERA:
        packets += check_ins(9, "198.51.100.77", period=120, port=8883, client=client)
    capture, leads = save(with_macs(packets, household.MACS)), tmp_path / "leads"
    alerts = nidsd("-r", capture, "--model", model, "--leads", leads).alerts
    assert [alert["src_ip"] for alert in alerts] == [household.TV]
    assert [lead["src_ip"] for lead in records_in(leads.read_text())] == [household.CAMERA]
