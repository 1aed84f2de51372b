"""Renders docs/features.md from the package's dictionary of features."""

from nidsd.features.context import feature_names
from nidsd.features.rows.dictionary import DICTIONARY, Entry
from nidsd.features.rows.layouts import LAYOUTS

INTRODUCTION = """# Features

This page is for anyone who works with nidsd's flow files, and needs to know what a column means. A
*feature* is a number that describes a flow, and a *layout* is a set of columns that you choose with
`--flow-format`. The page gives the unit and meaning of every column in the [`lycos`](#lycos),
[`cic`](#cic) and [`cicflowmeter`](#cicflowmeter) layouts, and of every input of the default model,
[`gateway`](#gateway).

The same name can mean different things in two layouts, so look in the section for your layout.
[Captures in, flows out](flow-files.md) explains where a flow begins and ends, and how each layout
differs from the program that it follows.

This page is generated. To change it, edit `features/rows/dictionary.py` (the tables) or
`tests/feature_dictionary.py` (the text), and run `python -m tests.reference`.

## Terms

- **Forward and backward.** The forward side of a flow is the sender of its first packet, and the
  backward side is the other end. If the first packet is a SYN-ACK, its receiver is the forward
  side. When a flow is cut after 120 s, the flow that continues it has the same forward side.
- **Payload length.** This is the length of the IP packet without its IP and transport headers. A
  packet without payload is included in the statistics, with a length of 0.
- **Transport header length.** For TCP, this is the length of the header with its options. It is 8
  bytes for UDP, ICMP and IGMP, and 12 for SCTP. It is 0 for other protocols, and for IP fragments
  after the first.
- **IP header length.** This includes IPv4 options and IPv6 extension headers.
- **Frame length.** This is the length of the whole frame on the wire, even if only a part of the
  frame was captured.
- **Idle gap.** An idle gap is a pause of more than 5 s between two packets. A pause that is ended
  by a FIN or RST does not count.
- **Active period.** An active period runs from the start of the flow, or from the end of an idle
  gap, to the start of the next idle gap. A period of length 0 does not count. The packets after
  the last idle gap never count as an active period, so a flow without idle gaps has none.
- **Subflow.** Each pause of more than 1 s starts a new subflow. For example, a flow with two such
  pauses has three subflows.
- **Bulk.** A bulk is a run of four or more packets with payload from one side. The run ends when
  that side pauses for more than 1 s, or when the other side sends payload.

If there are no values to compute a statistic from, the statistic is 0. A ratio or rate is 0 if its
divisor is 0. For n values, a *sample* variance divides by n - 1, and is 0 if there are fewer than
two values. A *population* variance divides by n.
"""
LAYOUT_INTRODUCTIONS = {
    "lycos": "This is the default layout. It has the {columns} columns of the flow meter LycoSTand,"
    " of which {features} are features.",
    "cic": "This layout has the {columns} columns of the Java program CICFlowMeter.",
    "cicflowmeter": "This layout has the {columns} columns of the PyPI package cicflowmeter.",
}
GATEWAY = """
## gateway

These are the {count} inputs of the default model. They describe an *observation*, which is a view
of a flow at one moment. The flow may still be open at that moment;
[How nidsd decides](detection.md#observations) says when flows are observed.

Some inputs have a *floor* or a *cap*. nidsd raises a smaller value to the floor, and lowers a
larger value to the cap. For example, a flow with 20 SYN packets has a `flag_SYN` of 8.

- **Client and server.** The client is the end that began the conversation, as far as nidsd knows.
  In the names of these inputs, `fwd` means the client and `bwd` means the server.
- **Turn.** A turn is all the data that one end sends before the other end sends data. For example,
  a request and its response are two turns. In TCP, retransmitted bytes do not count.
- **Loose packet.** In TCP, a loose packet is one that does not advance the stream: a SYN, a reset,
  or a packet with neither new data nor a new acknowledgement. In other protocols, every packet is
  loose.
- **Failed.** A TCP flow has failed if its handshake was begun but not completed. If nidsd saw no
  handshake, the flow has failed if it had at most one turn and the server sent nothing but resets.
  In other protocols, a flow has failed if the server sent nothing.
- **Established.** A TCP connection is established when the client's ACK completes a handshake that
  was begun, even if nidsd did not see the SYN-ACK. A flow that continues an established connection
  is also established.
"""
CONTEXT = """\
The context inputs describe what the hosts of the observed flow have done recently. They count the
flows that share a host or a port with the observed flow, including that flow itself. In the table,
the *source* is the observed flow's client, and the *target* is its server. The *port* is the
server's port together with the protocol.

- **Counts decay.** A count "over about 15 seconds" falls to 1/e (37%) of its value in 15 seconds.
  A count is therefore not always a whole number.
- **Each flow counts once.** nidsd counts a flow, and decides whether it has failed, at the flow's
  first observation. It does not count a flow that only answers something that its target sent.
- **Shares are always below 1.** A share is a count divided by the number of flows plus one. For
  example, if 9 of 9 flows have failed, the failed share is 0.9.
- **New and distinct.** A host or port is *new* if its own 4-minute count of flows is below 0.05.
  After a single flow, it therefore becomes new again in twelve minutes. Only a new host or port
  adds to a *distinct* count. It counts as failed if the flow that found it new has failed.
- **Matching sizes.** nidsd sorts sizes into steps, each about 3% larger than the one before (24
  steps double the size). Two sizes *match* if they are in the same step or in neighbouring steps.
  A flow's size is the amount of data that the server has sent by the first observation. If the
  server has sent none, it is the amount that the client has sent.
- **Sessions.** A *session* is an established TCP connection with three turns or more. Its size is
  the amount of data that both sides have sent when it ends.
- **Packets and payload.** These inputs count only what clients send. If a flow was last observed
  more than 2 s ago, nidsd scales what it has sent since then down to 2 s. For example, 800 packets
  in 8 s count as 200.

"""
FACTS = """\
These inputs come from [the facts](detection.md#the-facts), the plain counts that nidsd keeps of
scans, login attempts and floods. They also say what kind of port the flow uses. A flood's *load*
is given as a percentage of the threshold for a flood.

"""
TRIES = """\
These describe what [the source has tried](detection.md#password-guessing-and-web-attacks) at this
service. An *exchange* is a turn of the client and the server's answer, and two answers are *alike*
if their sizes differ by at most a sixteenth and 4 bytes. Usual values and shares are running means
over about 32 exchanges, or 8 connections. All but the first two inputs are 0 unless the flow is an
answered TCP connection or a question to Kerberos.

"""
GATEWAY_GROUPS = {
    "### Times and sizes\n\n": feature_names.STEADY_LYCOS_FEATURES,
    "### Conversation\n\n": feature_names.CONVERSATION_FEATURES,
    "### Context\n\n" + CONTEXT: feature_names.CONTEXT_FEATURES,
    "### Facts\n\n" + FACTS: feature_names.FACT_FEATURES,
    "### Tries\n\n" + TRIES: feature_names.TRY_FEATURES,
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
