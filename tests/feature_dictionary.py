"""Renders docs/features.md from the package's dictionary of features."""

from nidsd.features.context import feature_names
from nidsd.features.rows.dictionary import DICTIONARY, Entry
from nidsd.features.rows.layouts import LAYOUTS

INTRODUCTION = """# Features

This page is generated: change `features/rows/dictionary.py`, and run `python -m tests.reference`.

It gives the unit and meaning of each column of the [`lycos`](#lycos), [`cic`](#cic) and
[`cicflowmeter`](#cicflowmeter) layouts, and of each input of the [`gateway`](#gateway) model. One
name can mean different things in two layouts. [flow-files.md](flow-files.md) says how flows are
cut, and where the layouts differ from the programs that they follow.

## Terms

- **Forward, backward.** Forward is the sender of the first packet, or its receiver if that is a
  SYN-ACK. A flow that continues one cut at 120 s keeps its forward side.
- **Payload length.** The IP length less the IP and transport headers. An empty packet counts, with
  length 0.
- **Transport header length.** TCP's, with options; 8 for UDP, ICMP and IGMP; 12 for SCTP; 0 for
  other protocols and later fragments.
- **IP header length.** With options and extension headers.
- **Frame length.** The whole frame on the wire, however much of it was captured.
- **Idle gap.** A gap above 5 s between packets, unless a FIN or RST ends it.
- **Active period.** The time from the flow's start, or the end of an idle gap, to the start of the
  next idle gap, if above 0. The last burst is never counted.
- **Subflow.** A flow has one, and one more for each gap above 1 s.
- **Bulk.** A run of four or more packets with payload from one side. A gap above 1 s between them,
  or payload from the other side, ends the run.

A statistic of no values is 0, and so is a ratio or rate whose divisor is 0. A sample variance
divides by n - 1, and is 0 below two values; a population variance divides by n.
"""
LAYOUT_INTRODUCTIONS = {
    "lycos": "The {features} features of LycoSTand, in its {columns} columns.",
    "cic": "The {columns} columns of Java CICFlowMeter.",
    "cicflowmeter": "The {columns} columns of the PyPI package cicflowmeter.",
}
GATEWAY = """
## gateway

The {count} inputs of the default model. They describe an *observation*: a flow as it is at one
moment, which may be before its end. [detection.md](detection.md) says when flows are observed. A
value below its floor is raised to it, and one above its cap is lowered to it.

- **Client, server.** The client began the conversation, as far as is known. Here `fwd` is the
  client and `bwd` the server.
- **Turn.** All the data that one of them sends before the other does. In TCP, retransmitted bytes
  do not count.
- **Loose packet.** One that advances no TCP stream: a SYN, a reset, or one with neither new data
  nor a new acknowledgement. In other protocols, every packet.
- **Failed.** In TCP, the handshake was begun and not completed; or none was seen, and there was at
  most one turn and nothing but resets from the server. In other protocols, the server sent nothing.
- **Handshake.** The client's ACK completes one that was begun, even if the SYN-ACK was not seen. A
  flow that continues an established connection is established.
"""
CONTEXT = """\
These count the flows that share a host or port with the observed one, itself included. The *source*
is its client, the *target* its server, and the *port* the server's port and protocol.

- A count "over about" some time decays by a factor of e in that time, so it need not be whole.
- A flow is counted, and judged as failed or not, at its first observation. A flow that only
  answers what its target sent is not counted.
- A share is the count divided by one more than the number of flows, so it is always below 1.
- A host or port is *new*, and adds to a *distinct* count, if its own 4-minute count of flows is
  below 0.05: twelve minutes after a lone flow. It counts as failed if that first flow failed.
- Two sizes *match* if they are in the same or neighbouring steps, at 24 steps to a doubling.
  A flow's size is the server's data at the first observation, or the client's if there
  is none.
- A *session* is an established TCP connection of three turns or more. Its size is the data of both
  sides at its end.
- Packets and payload are the clients'. If a flow was last observed over 2 s ago, what it has sent
  since is scaled down to 2 s.

"""
GATEWAY_GROUPS = {
    "### Times and sizes\n\n": feature_names.STEADY_LYCOS_FEATURES,
    "### Conversation\n\n": feature_names.CONVERSATION_FEATURES,
    "### Context\n\n" + CONTEXT: feature_names.CONTEXT_FEATURES,
    "### Facts\n\nSee [the facts](detection.md#the-facts).\n\n": feature_names.FACT_FEATURES,
}

FLOW_ID = Entry("text", "both addresses, both ports and the protocol, forward first, with dashes")
FORWARD = Entry("address", "IP address of the forward side")
BACKWARD = Entry("address", "IP address of the backward side")
START = "time of the first packet"
LABEL = "the label from `--flow-labels`, or else `{}`"
# The columns that are not features.
IDENTIFIERS = {
    "lycos": {
        "flow_id": FLOW_ID,
        "src_addr": FORWARD,
        "dst_addr": BACKWARD,
        "timestamp": Entry("microseconds", f"{START}, since 1970 UTC"),
        "label": Entry("text", LABEL.format("NeedLabel")),
    },
    "cic": {
        "Flow ID": FLOW_ID,
        "Src IP": FORWARD,
        "Dst IP": BACKWARD,
        "Timestamp": Entry("local time", f"{START}, as `31/12/2024 11:59:59 PM`"),
        "Label": Entry("text", LABEL.format("NeedManualLabel")),
    },
    "cicflowmeter": {
        "src_ip": FORWARD,
        "dst_ip": BACKWARD,
        "timestamp": Entry("local time", f"{START}, as `2024-12-31 23:59:59`"),
    },
}


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def layout_section(name):
    layout, entries = LAYOUTS[name], {**DICTIONARY[name], **IDENTIFIERS[name]}
    counts = {"features": len(layout.features), "columns": len(layout.columns)}
    rows = [(f"`{one}`", entries[one].unit, entries[one].meaning) for one in layout.columns]
    introduction = LAYOUT_INTRODUCTIONS[name].format(**counts)
    return f"\n## {name}\n\n{introduction}\n\n" + table(("column", "unit", "meaning"), rows)


def input_row(name):
    entry = DICTIONARY["gateway"][name]
    limits = ("" if limit is None else f"{limit:,.10g}" for limit in (entry.floor, entry.cap))
    meaning = f"{entry.meaning} ({entry.note})" if entry.note else entry.meaning
    return f"`{name}`", entry.unit, *limits, meaning


def page() -> str:
    parts = [INTRODUCTION, *map(layout_section, LAYOUT_INTRODUCTIONS)]
    parts.append(GATEWAY.format(count=len(feature_names.GATEWAY_FEATURES)))
    for heading, names in GATEWAY_GROUPS.items():
        header = "input", "unit", "floor", "cap", "meaning"
        parts.append(f"\n{heading}{table(header, map(input_row, names))}")
    return "".join(parts)
