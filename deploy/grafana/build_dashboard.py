"""Prints the dashboard. After a change: python build_dashboard.py > nidsd.json"""

from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = models.DataSourceRef(type_val="prometheus", uid="${datasource}")
OURS = 'job="nidsd", instance=~"$gateway"'


def of(metric: str, *conditions: str) -> str:
    return f"nidsd_{metric}{{{', '.join([OURS, *conditions])}}}"


def rate(metric: str, *conditions: str) -> str:
    return f"rate({of(metric, *conditions)}[$__rate_interval])"


def in_range(metric: str, *conditions: str) -> str:
    return f"increase({of(metric, *conditions)}[$__range])"


def panel(kind: Any, title: str, description: str, width: int, height: int) -> Any:
    return (
        kind.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .span(width)
        .height(height)
    )


def number(
    title: str, description: str, query: str, alarm: str, at: float, unit: str = "short"
) -> Any:
    steps = [models.Threshold(color="green"), models.Threshold(value=at, color=alarm)]
    thresholds = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    return (
        panel(stat, title, description, 6, 4)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_mode(styles.BigValueColorMode.BACKGROUND)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .thresholds(thresholds)
        .unit(unit)
    )


def chart(title: str, description: str, unit: str, lines: dict[str, str], width: int = 8) -> Any:
    result = panel(timeseries, title, description, width, 8).unit(unit).min(0).fill_opacity(15)
    for name, (legend, query) in zip("ABCDE", lines.items(), strict=False):
        result.with_target(prometheus.Dataquery().ref_id(name).expr(query).legend_format(legend))
    return result.legend(common.VizLegendOptions().show_legend(True))


def count_of(metric: str, classes: str) -> str:
    return f"round(sum({in_range(metric, f'class=~{classes!r}')}))"


def hourly(metric: str) -> str:
    return f"round(sum by (class) (increase({of(metric)}[1h])))"


def alerts_of(title: str, description: str, classes: str, alarm: str = "red") -> Any:
    query = count_of("alerts_total", classes)
    return number(title, f"Alerts in this period. {description}", query, alarm, 1)


def open_now(severity: int) -> str:
    condition = f'severity="{severity}"'
    return f"sum({of('incidents_open', condition)})"


def attack_panels() -> list[Any]:
    where = "nidsd status and the console have the addresses and the evidence."
    alerts = f"round(sum({in_range('alerts_total')}))"
    return [
        number(
            "Attacks from inside",
            f"And break-ins from anywhere, open now. {where}",
            open_now(1),
            "red",
            1,
        ),
        number(
            "Attacks from outside",
            f"All but scans and break-ins, open now. {where}",
            open_now(2),
            "orange",
            1,
        ),
        number(
            "Scans from outside",
            "Open now. On the Internet they are routine.",
            open_now(3),
            "blue",
            1,
        ),
        number("Alerts in this period", "One for each attack.", alerts, "blue", 1),
        alerts_of("Scans", "Of ports or of hosts.", "portscan", "blue"),
        alerts_of("Floods", "From one source or from many.", "dos|ddos", "orange"),
        alerts_of("Password guessing", "At a service or a web site.", "bruteforce", "orange"),
        alerts_of("Web attacks", "A search for hidden pages or holes.", "webattack", "orange"),
        chart(
            "Open incidents",
            "An incident ends after some minutes without a new flow.",
            "short",
            {"{{class}} at {{instance}}": f"sum by (instance, class) ({of('incidents_open')})"},
            width=12,
        ),
        chart(
            "Alerts by class",
            "In the hour before.",
            "short",
            {"{{class}}": hourly("alerts_total")},
            width=12,
        ),
    ]


def takeover_panels() -> list[Any]:
    tiles = [
        alerts_of("Malware traffic", "A device seems to have a control server.", "bot"),
        alerts_of("Reverse shells", "Someone seems to type commands on a device.", "shell"),
        alerts_of("Threat list matches", "A device reached a listed server.", "listed"),
        alerts_of("Break-ins", "A guesser of passwords seems to have got in.", "breakin"),
        alerts_of("Tunnels", "Data carried in DNS or ping.", "tunnel"),
        alerts_of("Spoofing", "A device poses as its neighbour or as the router.", "spoofing"),
    ]
    return [tile.span(4) for tile in tiles]


def lead_panels() -> list[Any]:
    def leads(title: str, description: str, classes: str) -> Any:
        query = count_of("leads_total", classes)
        return number(title, f"Leads in this period. {description}", query, "blue", 1).span(4)

    return [
        leads("Suspect servers", "Perhaps malware's, but too little for an alert.", "bot|shell"),
        leads("Listed names", "A device came near an entry of a threat list.", "listed"),
        leads("Beacons", "Regular check-ins with one server.", "beacon"),
        leads("Novelties", "A settled device did something new.", "novelty"),
        leads("New devices", "They joined after the learning time.", "new_device"),
        leads("Repetitions", "A poller, a bot or a guesser of web logins.", "repetition"),
        chart(
            "Leads by class",
            "In the hour before. They are worth a look, and wake nobody.",
            "short",
            {
                "{{class}}": hourly("leads_total"),
                "withheld by the cap": f"round(sum(increase({of('leads_withheld_total')}[1h])))",
            },
            width=12,
        ),
        chart("Devices", "Known to each gateway.", "short", {"{{instance}}": of("devices")}, 12),
    ]


def model_panels() -> list[Any]:
    batch = f"sum by (instance, le) ({rate('batch_duration_seconds_bucket')})"
    return [
        chart(
            "Flows by verdict",
            "Counted as they end. A few attack verdicts are normal: an alert takes many.",
            "ops",
            {"{{class}}": f"sum by (class) ({rate('flows_total')})"},
            width=12,
        ),
        chart(
            "Peers by verdict",
            "A peer is a device with one server's port, and is judged again as its flows grow."
            " Even a sure verdict is an alert only with a fact beside it.",
            "ops",
            {"{{verdict}}": f"sum by (verdict) ({rate('peers_judged_total')})"},
            width=12,
        ),
        chart(
            "Unfamiliar traffic",
            "Flows unlike those the model was fitted to. A lasting rise is a cue to calibrate.",
            "percentunit",
            {"{{instance}}": of("model_drift_ratio")},
        ),
        chart(
            "Time in each model",
            "Of one core.",
            "percentunit",
            {
                "flows at {{instance}}": rate("batch_duration_seconds_sum"),
                "peers at {{instance}}": rate("peer_batch_duration_seconds_sum"),
            },
        ),
        chart(
            "Time to judge a batch",
            "Of flows. The 99th percentile.",
            "s",
            {"{{instance}}": f"histogram_quantile(0.99, {batch})"},
        ),
        versions("Model of flows", "model_info"),
        versions("Model of peers", "peer_model_info"),
    ]


def delivery_panels() -> list[Any]:
    def total(metric: str) -> str:
        return f"round(sum({in_range(metric)}))"

    waiting = f"max({of('notifications_waiting')})"
    return [
        number(
            "Alerts not yet sent",
            "For the service that is furthest behind. After five messages they wait for a digest.",
            waiting,
            "orange",
            1,
        ),
        number(
            "Failed messages",
            "Tries in this period. They are repeated.",
            total("notification_failures_total"),
            "red",
            1,
        ),
        number("States down", "Run nidsd doctor.", f"sum(1 - {of('state_up')})", "red", 1),
        number(
            "Changes lost",
            "In this period, while the state could not be written.",
            total("state_lost_rows_total"),
            "red",
            1,
        ),
        chart(
            "Messages",
            "A service is a URL's place in the settings, and its scheme.",
            "ops",
            {
                "sent: {{service}} at {{instance}}": rate("notifications_total"),
                "failed: {{service}} at {{instance}}": rate("notification_failures_total"),
            },
            width=12,
        ),
        chart(
            "State",
            "Near state_mib, the oldest findings are deleted.",
            "bytes",
            {"{{instance}}": of("state_bytes")},
            width=12,
        ),
    ]


def health_panels() -> list[Any]:
    dropped, read = f"sum({rate('kernel_drops_total')})", f"sum({rate('packets_total')})"
    down = f"sum(1 - up{{{OURS}}})"
    lost = f"round(sum({in_range('output_lost_lines_total')}))"
    return [
        number("Sensors down", "Prometheus cannot reach them.", down, "red", 1),
        number(
            "Interfaces down",
            "Absent, or without a link.",
            f"sum(1 - {of('interface_up')})",
            "red",
            1,
        ),
        number(
            "Packets missed",
            "nidsd did not keep up. Forwarding is not affected.",
            f"{dropped} / clamp_min({dropped} + {read}, 1)",
            "orange",
            0.01,
            "percentunit",
        ),
        number(
            "Log lines lost", "In this period, to a full disk or a stalled reader.", lost, "red", 1
        ),
        chart(
            "Packets",
            "Read from each interface.",
            "pps",
            {"{{iface}} at {{instance}}": rate("interface_packets_total")},
        ),
        chart("Traffic", "As on the wire.", "bps", {"{{instance}}": f"8 * {rate('bytes_total')}"}),
        chart(
            "Packets not used",
            "ARP is not_ip, and a packet seen on two interfaces is a duplicate: both are normal.",
            "pps",
            {
                "dropped: ring full": dropped,
                "dropped: by the interface": f"sum({rate('interface_drops_total')})",
                "{{reason}}": f"sum by (reason) ({rate('packets_skipped_total')})",
            },
        ),
        chart(
            "Flow table",
            "When it is full, flows are judged early.",
            "percentunit",
            {"{{instance}}": f"{of('flows_open')} / {of('flows_capacity')}"},
            width=12,
        ),
        chart(
            "Alerts withheld",
            "By your suppression rules, or by the cap on their rate.",
            "ops",
            {"{{reason}}": f"sum by (reason) ({rate('alerts_suppressed_total')})"},
            width=12,
        ),
        chart(
            "Processor",
            "Of one core.",
            "percentunit",
            {"{{instance}}": f"rate(process_cpu_seconds_total{{{OURS}}}[$__rate_interval])"},
        ),
        chart(
            "Memory",
            "Resident.",
            "bytes",
            {"{{instance}}": f"process_resident_memory_bytes{{{OURS}}}"},
        ),
        chart(
            "Log queues",
            "Waiting to be written.",
            "bytes",
            {"{{output}} at {{instance}}": of("output_queue_bytes")},
        ),
    ]


def versions(title: str, metric: str) -> Any:
    both = f"{of(metric)} * on (instance) group_left (version) {of('build_info')}"
    query = prometheus.Dataquery().ref_id("A").expr(both).instant().format(PromQueryFormat.TABLE)
    hidden = {"excludeByName": {"Time": True, "Value": True, "job": True}}
    return (
        panel(table, title, "What each gateway runs.", 12, 5)
        .with_target(query)
        .with_transformation(models.DataTransformerConfig(id_val="organize", options=hidden))
    )


def build() -> str:
    gateways = (
        dashboard.QueryVariable("gateway")
        .label("Gateway")
        .datasource(SOURCE)
        .query('label_values(up{job="nidsd"}, instance)')
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .current(models.VariableOption(text="All", value="$__all"))
        .multi(True)
        .include_all(True)
    )
    board = (
        dashboard.Dashboard("nidsd")
        .uid("nidsd")
        .tags(["nidsd", "security"])
        .time("now-6h", "now")
        .refresh("30s")
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Source").type("prometheus")
        )
        .with_variable(gateways)
    )
    rows = {
        "Am I under attack?": attack_panels(),
        "Has a device been taken over?": takeover_panels(),
        "What are my devices doing?": lead_panels(),
        "What do the models make of it?": model_panels(),
        "Will I be told?": delivery_panels(),
        "Is the sensor healthy?": health_panels(),
    }
    for row, (question, panels) in enumerate(rows.items(), 1):
        board.with_row(dashboard.Row(question).id(100 * row))
        for place, one in enumerate(panels, 1):
            board.with_panel(one.id(100 * row + place))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build())


if __name__ == "__main__":
    print(build())
