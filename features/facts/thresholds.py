"""What the facts need for an alert. After changing a number here, restart nidsd.

No model's input depends on this file. The other constants in this folder do define inputs, so
they are frozen: changing one means training every model anew.
"""

NEAR_SHARE = 0.5  # of any threshold below: what a lead needs

# Scans, as scores: one source's failed first tries, less two for each conversation.
PORTS = 20  # ports of one host; a client that looks for its service tries a few
TCP_HOSTS = 25  # hosts on one TCP port; a client fails at a few servers that are down
OTHER_HOSTS = 50  # hosts on one port outside TCP, where silence says less
NAMED_HOSTS = 200  # hosts on a port such as 443 or 53; in an outage a browser fails at dozens
SUBNET_SERVICES = 50  # services of one /24, for a scan of a few ports on each of a few hosts
ARP_HOSTS = 50  # addresses asked for in vain; a host also asks for neighbours that have left
DECISIVE_FACTOR = 2  # times its threshold, a TCP scan is an alert whatever the model says
IN_FLIGHT_FACTOR = 4  # times its threshold, a scan needs no answers to a capture's last probes

# Password guessing and web attacks.
LOGIN_TRIES = 10  # tries by one source at a login service; a person mistypes a few times
OTHER_TRIES = 30  # on any other port, where ordinary programs repeat themselves in bursts
PASSWORD_SIZES = 4  # among the requests to an unknown service; a controller polls with one or two
PROBES_FACTOR = 2  # times OTHER_TRIES, for a web attack; a scanner makes hundreds of requests
# Tries at a web server, for a model that cannot judge them.
REFUSED_SHARE = 0.7  # of its answers; a browser on a broken site gets half
REQUEST_SIZES = 2  # among the requests; those of a poller that is refused do not vary

# Break-ins: either of these, beyond the most that a connection with failed tries has had.
WORK_ANSWERS = 3  # more sizes of answer; a login that succeeds and leaves at once has one or two
WORK_BYTES = 4000  # in one turn, beyond twice as many; another client's keys may take 2,000

# Floods, as what one source sends at once, or every five seconds.
HALF_OPEN_FLOWS = 40  # handshakes never completed; each takes a place in the server's backlog
UNANSWERED_FLOWS = 600  # ignored flows; a client retries a dead server far more slowly
REFUSED_FLOWS = 1500  # refused connections, which cost the target little
ALIKE_FLOWS = 120  # connections to a web port with answers of one size, as a load tool makes
ANSWERED_FLOWS = 1000  # answered flows of any kind; a proxy or a resolver makes hundreds
WEB_REQUESTS = 10_000  # requests within open connections to a web port; a page takes hundreds
LOOSE_PACKETS = 2500  # packets of ICMP, or of TCP outside any stream, as in a ping or ACK flood
REFLECTED_PACKETS = 500  # UDP answers that nobody asked for; only a crowd's are counted
REFLECTED_BYTES = 200_000  # bytes of such answers, for amplifiers whose packets are large

# Floods, as levels.
HELD_CONNECTIONS = 40  # stalled connections open at once, as in Slowloris; a browser opens six
REQUEST_RATE = 20  # flows a second, under which answered ones add nothing, as a poller's
LARGE_STREAM_RATE = 8000  # packets a second, one way; they fill 100 Mbit/s, and video sends fewer
SMALL_STREAM_RATE = 2000  # the same for packets of under 100 bytes; a call sends 50

# Floods from many sources.
CROWD_FACTOR = 3.4  # times one source's threshold, and that again if spread over a /16 or /48
OWN_SHARE = 0.3  # of a crowd's load makes a source its own incident, so three equal ones each are
