"""The inputs of a peer model, by group. Stored models read them, so none may change its meaning.

A size or a time is a geometric mean, and a `spread` is the deviation of its logarithm. A share is
of connections or of contacts. All follow the latest 16 most closely.
"""

from nidsd.features.rows.lycos_names import LYCOS_FEATURES

# These tell ports, operating systems and years apart, or are nearly always 0.
_LEFT_OUT = "_port", "_prot", "_hdr_", "_win_", "_urg", "_cwr", "_ece", "_var"
LYCOS_COLUMNS = [
    at for at, name in enumerate(LYCOS_FEATURES) if not any(part in name for part in _LEFT_OUT)
]
LYCOS = tuple(f"lycos_{LYCOS_FEATURES[at]}" for at in LYCOS_COLUMNS)
# The client's are odd. If the server speaks first, the first is empty.
TURNS = (*(f"turn_{n}" for n in range(1, 9)), *(f"turn_{n}_spread" for n in range(1, 9)))
CONNECTIONS = (
    *("connection_sent", "connection_received", "connection_turns", "answer_wait"),
    *("connection_sent_spread", "connection_received_spread"),
    *("connection_turns_spread", "answer_wait_spread"),
    *("server_first", "client_closes", "server_closes", "client_resets", "server_resets"),
    "same_turns",
)
CONTACTS = (
    *("contact_sent", "contact_received", "contact_gap"),
    *("contact_sent_spread", "contact_received_spread", "contact_gap_spread"),
    *("server_begins", "commands", "only_sent", "only_received"),
)
REPETITION = (
    *("flows", "connections", "contacts", "span", "sent_share"),
    *("period", "alike_in_time", "alike_in_size"),
)
SERVICE = (
    *("is_udp", "is_outside", "server_port"),
    *("to_80", "to_443", "to_22", "to_low_port", "to_high_port"),
)
OPENINGS = (
    *("opens_tls", "opens_quic", "opens_get", "opens_post", "opens_other_http"),
    *("claims_nothing", "claims_address"),
)
SERVER = (
    *("was_looked_up", "has_name", "name_lifetime", "name_addresses", "name_is_alias"),
    *("name_length", "subdomains", "is_www", "label_length", "label_digits", "label_vowels"),
    *("label_consonant_run", "in_com_or_net", "in_country"),
)
NAMES = (*OPENINGS, *SERVER, "odd_port", "reads_names")
PEER_FEATURES = (
    *LYCOS,
    *TURNS,
    "has_details",
    *CONNECTIONS,
    *CONTACTS,
    *REPETITION,
    *SERVICE,
    *NAMES,
)
DETAILS = (*LYCOS, *TURNS, "has_details")  # all are 0 while the flow table is crowded
