"""The tables. Times are capture time, in microseconds since 1970."""

APPLICATION_ID = int.from_bytes(b"nids")
FILE_NAME = "nidsd.db"

# Each script takes the database from its own index as a version to the next. None ever changes.
MIGRATIONS = (
    """
    CREATE TABLE findings (     -- incidents and leads
        id TEXT PRIMARY KEY,
        is_lead INTEGER NOT NULL,
        is_open INTEGER NOT NULL,
        class TEXT NOT NULL,
        severity INTEGER NOT NULL,
        rank REAL NOT NULL,
        raised INTEGER NOT NULL,
        first_seen INTEGER NOT NULL,
        last_seen INTEGER NOT NULL,
        src_ip TEXT NOT NULL,
        dest_ip TEXT NOT NULL,
        src_device TEXT,
        dest_device TEXT,
        domain TEXT,
        record TEXT NOT NULL    -- the latest, as the alert log has it
    );
    CREATE INDEX findings_by_time ON findings (is_lead, last_seen);
    CREATE INDEX findings_by_kind ON findings (is_lead, class, severity, last_seen);
    CREATE INDEX open_findings ON findings (is_lead, severity) WHERE is_open;

    CREATE TABLE devices (
        id TEXT PRIMARY KEY,
        label TEXT,
        name TEXT,
        mac TEXT,
        has_lease INTEGER NOT NULL,
        addresses TEXT NOT NULL,    -- with spaces between them, the latest first
        first_seen INTEGER NOT NULL,
        last_seen INTEGER NOT NULL,
        sent INTEGER NOT NULL,
        received INTEGER NOT NULL,
        hours INTEGER NOT NULL,
        days INTEGER NOT NULL,
        new_today INTEGER NOT NULL,
        new_yesterday INTEGER NOT NULL,
        is_settled INTEGER NOT NULL,
        most_sent INTEGER NOT NULL,
        most_missing INTEGER NOT NULL
    ) WITHOUT ROWID;

    CREATE TABLE peers (
        device TEXT NOT NULL,
        server TEXT NOT NULL,
        protocol INTEGER NOT NULL,
        port INTEGER NOT NULL,
        is_named INTEGER NOT NULL,
        first_seen INTEGER NOT NULL,
        last_seen INTEGER NOT NULL,
        days INTEGER NOT NULL,
        contacts INTEGER NOT NULL,
        sent INTEGER NOT NULL,
        received INTEGER NOT NULL,
        is_told INTEGER NOT NULL,
        PRIMARY KEY (device, server, protocol, port)
    ) WITHOUT ROWID;

    -- A device may go on using an answer that it got before a restart.
    CREATE TABLE domains (
        address TEXT PRIMARY KEY, domain TEXT NOT NULL, last_seen INTEGER NOT NULL
    ) WITHOUT ROWID;

    CREATE TABLE routers (mac TEXT PRIMARY KEY, last_seen INTEGER NOT NULL) WITHOUT ROWID;
    """,
)
