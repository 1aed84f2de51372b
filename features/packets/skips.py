"""Why a packet may not be used. The names are released, as a metric's label."""

# The decoder's, in the order of steps.pxd.
DECODER_SKIPS = {
    "not_ip": "Not IP: ARP, spanning tree, Wi-Fi management or encrypted frames",
    "unknown_link_type": "A link type that nidsd cannot read",
    "truncated_header": "Cut off before the end of the headers: capture with a longer snap length",
    "malformed_header": "Headers that contradict themselves",
    "too_deep": "More than 32 layers of headers, or 256 packets in one frame",
    "filtered": "Left out by the filter",
}
DUPLICATE = "duplicate"
SKIPS = DECODER_SKIPS | {DUPLICATE: "Already seen on another interface"}
