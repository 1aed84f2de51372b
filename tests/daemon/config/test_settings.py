import argparse

import pytest

from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.features.errors import UsageError


def configure(*arguments, **environment):
    parser = argparse.ArgumentParser()
    add_flags(parser)
    return load_config(parser.parse_args(map(str, arguments)), environment)


def test_flags_beat_variables_which_beat_the_file(save):
    path = save("max_flows = 100\nbatch_size = 100\nring_mib = 100\n", "nidsd.toml")
    variables = {"NIDSD_BATCH_SIZE": "200", "NIDSD_RING_MIB": "200"}
    config = configure("--config", path, "--ring-mib", 300, **variables)
    assert (config.max_flows, config.batch_size, config.ring_mib) == (100, 200, 300)


def test_a_capture_on_the_command_line_replaces_the_files_interfaces(save):
    config = configure("--config", save('iface = "eth0"', "nidsd.toml"), "--pcap", "a.pcap")
    assert (config.iface, config.pcap, config.metrics_endpoint) == ([], ["a.pcap"], None)


@pytest.mark.parametrize(
    ("flags", "mebibytes"),
    [((), 16), (("--keep-packets",), 32), (("--keep-packets", "--ring-mib", 4), 4)],
)
def test_whole_packets_get_a_larger_ring_unless_its_size_is_given(flags, mebibytes, tmp_path):
    assert configure("--iface", "eth0", "--state", tmp_path, *flags).ring_bytes == mebibytes << 20


def test_live_metrics_are_on_loopback():
    assert str(configure("--iface", "eth0").metrics_endpoint) == "127.0.0.1:9788"


def test_a_file_saved_on_windows_reads_the_same(save):
    path = save('\ufeffiface = ["eth0"]\r\nmax_flows = 99\r\n', "nidsd.toml")
    assert dict(configure("--config", path)) == dict(
        configure("--iface", "eth0", "--max-flows", 99)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("max_flow = 5", "max_flow: unknown setting; did you mean max_flows"),
        ("max_flows = 'many'", "max_flows: Input should be a valid integer"),
        ("home_networks = ['10.0.0.0/33']", "home_networks: '10.0.0.0/33'"),
        ("[[suppress]]\nsource = '10.0.0.1'", "suppress source: unknown setting"),
        ("iface = eth0", "not valid TOML"),
        ("iface = 'eth0'".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_wrong_file_names_the_key_or_the_cause(save, content, message):
    with pytest.raises(UsageError, match=f"nidsd.toml: {message}"):
        configure("--config", save(content, "nidsd.toml"))


def test_an_unknown_variable_is_named():
    with pytest.raises(UsageError, match="NIDSD_IFACES: unknown setting; did you mean iface"):
        configure(NIDSD_IFACES="eth0")


def test_no_input_is_wrong_usage(nidsd):
    assert "--iface NAME or --pcap PATH" in nidsd().complaint(2)


@pytest.mark.parametrize(
    ("line", "name"),
    [("max_flows =\u00a099", "NO-BREAK SPACE"), ("iface = \u201ceth0\u201d", "QUOTATION MARK")],
)
def test_a_pasted_character_is_named(nidsd, save, line, name):
    path = save(f"# from a web page\r\n{line}\r\n", "nidsd.toml")
    assert name in nidsd("--config", path).complaint(2)
