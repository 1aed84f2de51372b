# cython: legacy_implicit_noexcept=True
"""What is known of the protocols on well-known ports."""

import cython
from cython.cimports.nidsd.features.facts import services
from cython.cimports.nidsd.features.facts.services import Service, ServiceTable

# WEB        HTTP, whose logins headers cannot tell from other requests
# NAMED      a client finds its servers by name, so in an outage it fails on many
# AMPLIFIES  its UDP answers are used in reflection
# LOGIN      it asks for a password
# DELAYS     and may make a wrong one wait
# PLAIN      the password's length shows in the session's size
# DATABASE   a client that gets in says goodbye, and a server that refuses hangs up
# DESKTOP    a login that succeeds is never a small session
SMALL_SESSION = 12_000  # bytes; a post-quantum key exchange takes about 4,000
_TEXT = services.DELAYS | services.PLAIN
# Ports and their traits; the least turns that hold a password; the most that hold no work after
# one, where that can be said; and the most that the client sends.
_LOGINS = (
    ((22,), services.DELAYS, 8, 13, SMALL_SESSION),  # SSH
    ((21, 110), _TEXT, 5, 7, 3000),  # FTP, POP3
    ((23, 2323), services.DELAYS | services.DESKTOP, 4, 0, 1000),  # telnet
    ((143,), _TEXT, 3, 0, 3000),  # IMAP
    ((990, 993, 995, 465), _TEXT, 6, 0, 3000),  # those and SMTP, in TLS
    ((25, 587), _TEXT, 5, 0, 3000),  # SMTP
    ((139, 445), services.PLAIN, 4, 9, SMALL_SESSION),  # SMB
    ((3389,), services.DELAYS | services.DESKTOP, 6, 0, SMALL_SESSION),  # RDP
    ((5900, 5901), services.DELAYS | services.DESKTOP, 5, 0, 1000),  # VNC
    ((389, 636), services.PLAIN, 2, 0, 3000),  # LDAP
    ((1433, 1521, 27017), services.DATABASE, 3, 0, 5000),  # SQL Server, Oracle, MongoDB
    ((3306,), services.DATABASE, 3, 4, 5000),  # MySQL
    ((5432,), services.DATABASE, 5, 8, 5000),  # PostgreSQL
    ((6379,), services.DATABASE | services.PLAIN, 2, 0, 200),  # Redis
)
_OTHERS = {
    services.WEB: (80, 443, 8000, 8080, 8443),
    services.NAMED: (25, 53, 80, 123, 443, 853, 3478),
    # Beside the ports under 1024: SSDP, WS-Discovery, IKE, mDNS, CoAP, memcached, Dahua, BACnet.
    services.AMPLIFIES: (*range(1, 1024), 1900, 3702, 4500, 5353, 5683, 11211, 37810, 47808),
}

TABLE = cython.declare(ServiceTable)
IS_LISTED = cython.declare(services.Ranges)  # so that a client's port seldom costs a cache miss


def service_at(port: cython.int) -> cython.pointer[Service]:
    port &= 0xFFFF
    return cython.address(TABLE[port * IS_LISTED[port >> 8]])


def _fill() -> None:
    for ports, traits, least_turns, idle_turns, most_sent in _LOGINS:
        for port in ports:
            TABLE[port] = Service(most_sent, least_turns, idle_turns, traits | services.LOGIN)
            IS_LISTED[port >> 8] = True
    for trait, others in _OTHERS.items():
        for port in others:
            TABLE[port].traits |= trait
            IS_LISTED[port >> 8] = True


_fill()
