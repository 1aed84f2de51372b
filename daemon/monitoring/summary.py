"""The closing summary."""

import logging
from collections import Counter
from collections.abc import Mapping

from nidsd.daemon.findings.policy import AlertStats
from nidsd.daemon.pipeline.stats import KeptPacketStats, Stats
from nidsd.daemon.wording import counted, size

log = logging.getLogger(__name__)

FEW_CUT, CUT_SHARE = 5, 0.5  # of the messages with names; from both on, it is worth a warning


def log_summary(stats: Stats, seconds: float) -> None:
    packets = stats.packets
    dropped = sum(interface.ring_drops for interface in stats.interfaces.values())
    log.info(
        "%s in %.1f s: %s used, %s skipped%s%s",
        counted(packets.read + dropped, "packet"),
        seconds,
        f"{packets.used:,}",
        f"{sum(packets.skipped.values()):,}",
        _parts(packets.skipped),
        f", {dropped:,} dropped by the kernel" if dropped else "",
    )
    if not packets.used:
        log.warning("no IP packet could be used, so there are no flows")
    if oddities := _parts(packets.clock_anomalies):
        log.info("some time stamps were out of order%s", oddities)

    evicted = f"; {stats.flows.evicted:,} evicted from a full table" if stats.flows.evicted else ""
    flows = counted(stats.flows.finished, "flow")
    if stats.model:
        log.info("%s judged%s%s", flows, _parts(stats.model.flows_by_class), evicted)
    else:
        log.info("%s%s", flows, evicted)
    _log_alerts(stats.alerts)
    for warning in filter(None, [stats.crowding, _cut_names(stats.inventory.messages)]):
        log.warning("%s", warning)
    if stats.unlabelled_flows:
        log.warning(
            "%s matched no rule, and have no label", counted(stats.unlabelled_flows, "flow")
        )
    for name, service in stats.notify.items():
        unsent = f"; {counted(service.waiting, 'alert')} not sent" if service.waiting else ""
        unsent += f"; {counted(service.given_up, 'alert')} given up" if service.given_up else ""
        log.info("notify %s: %s sent%s", name, counted(service.sent, "message"), unsent)
    if stats.publish:
        waiting = f"; {stats.publish.backlog:,} left" if stats.publish.backlog else ""
        log.info("%s published%s", counted(stats.publish.sent, "record"), waiting)
    if stats.state and not stats.state.is_up:
        log.warning("the state could not be written: %s lost", counted(stats.state.lost, "row"))
    if stats.kept_packets:
        _log_kept_packets(stats.kept_packets)
    for name, output in stats.outputs.items():
        if name == "flows":
            log.info("%s written", counted(output.written_lines, "flow row"))
        if output.lost_lines:
            log.warning("%s of %s lost", counted(output.lost_lines, "line"), name)


def _cut_names(messages: Mapping[str, int]) -> str | None:
    """The report's page.html says the same. Any capture may have a few messages that are cut."""
    cut, total = messages["cut_short"], messages["cut_short"] + messages["read"]
    if cut < max(FEW_CUT, total * CUT_SHARE):
        return None
    return (
        f"names could not be read from {cut:,} of {total:,} messages, which were cut short, so DNS"
        " tunnels may be missed; capture with a larger snap length, as with tcpdump -s 0"
    )


def _log_alerts(stats: AlertStats) -> None:
    alerts: Counter[str] = Counter()
    for (attack, _), count in stats.raised.items():
        alerts[attack] += count
    withheld = sum(stats.withheld.values())
    rest = f"; {withheld:,} suppressed{_parts(stats.withheld)}" if withheld else ""
    log.info("%s%s%s", counted(alerts.total(), "alert"), _parts(alerts), rest)
    if stats.leads:
        rest = f"; {stats.leads_withheld:,} more withheld" if stats.leads_withheld else ""
        log.info("%s%s%s", counted(sum(stats.leads.values()), "lead"), _parts(stats.leads), rest)


def _log_kept_packets(kept: KeptPacketStats) -> None:
    discards = {
        "packets over an alert's cap": kept.left_out,
        "files cut short": kept.cut_short,
        "files pushed out": kept.displaced,
        "files not written": kept.lost,
    }
    alerts = counted(kept.files, "alert")
    log.info("the packets of %s are kept, in %s%s", alerts, size(kept.bytes), _parts(discards))


def _parts(counts: Mapping[str, int]) -> str:
    parts = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    return f" ({parts})" if parts else ""
