"""The tables. Times are capture time, in microseconds since 1970."""

APPLICATION_ID = int.from_bytes(b"nids")
FILE_NAME, LOCK_NAME = "nidsd.db", "lock"
HEALTH_SECONDS = 15  # between a live sensor's words on its health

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
        mute INTEGER,           -- the one that hides it, while that is in force
        record TEXT NOT NULL    -- the latest, as the alert log has it
    );
    -- This and leads_by_rank hold all that a search reads, since a row is large.
    CREATE INDEX findings_by_time ON findings (
        is_lead, last_seen, class, src_ip, dest_ip, src_device, dest_device, domain
    );
    CREATE INDEX findings_by_kind ON findings (is_lead, class, severity, last_seen);
    CREATE INDEX findings_by_source ON findings (src_device, is_lead, last_seen);
    CREATE INDEX findings_by_target ON findings (dest_device, is_lead, last_seen);
    CREATE INDEX leads_by_rank ON findings (
        rank, last_seen, mute, is_lead, class, src_ip, dest_ip, src_device, dest_device, domain
    ) WHERE is_lead;
    CREATE INDEX open_findings ON findings (is_lead, severity, last_seen DESC, is_open)
        WHERE is_open;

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
    CREATE INDEX devices_by_age ON devices (first_seen);
    CREATE INDEX devices_by_traffic ON devices (sent + received);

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

    -- Times in these are the machine's. The owner's commands write the first two.
    CREATE TABLE mutes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        rule TEXT NOT NULL,
        note TEXT NOT NULL,
        made INTEGER NOT NULL,
        until INTEGER           -- NULL for good
    );
    CREATE TABLE labels (device TEXT PRIMARY KEY, label TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE sensors (
        name TEXT PRIMARY KEY,
        started INTEGER NOT NULL,
        last_seen INTEGER NOT NULL,
        packets INTEGER NOT NULL,
        problems TEXT NOT NULL  -- a line for each
    ) WITHOUT ROWID;
    """,
)
