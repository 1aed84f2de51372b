"""The tables. Times are in microseconds: capture time, unless a comment says otherwise."""

APPLICATION_ID = int.from_bytes(b"nids")
FILE_NAME, LOCK_NAME = "nidsd.db", "lock"
PACKETS_NAME, PACKET_PARTS = "packets", 10  # the folder of alerts' packets has a tenth of the cap
HEALTH_SECONDS = 15  # between a live sensor's words on its health
SILENT_SECONDS = 4 * HEALTH_SECONDS  # after which a hub takes a sensor for gone
HUB = "the hub"  # its row among the sensors, which marks a state as a hub's

# By the version that each leads to. A released script never changes; the first released was 2.
MIGRATIONS = {
    2: """
    -- At a hub, the id of a sensor's finding or device ends in @ and that sensor's name.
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
        record TEXT NOT NULL,   -- the latest, as the alert log has it
        sensor TEXT NOT NULL DEFAULT ''
    );
    -- This and leads_by_rank hold all that a search reads, since a row is large.
    CREATE INDEX findings_by_time ON findings (
        is_lead, last_seen, mute, sensor, class, src_ip, dest_ip, src_device, dest_device, domain
    );
    CREATE INDEX findings_by_kind ON findings (sensor, is_lead, class, severity, last_seen);
    CREATE INDEX findings_by_source ON findings (src_device, is_lead, last_seen);
    CREATE INDEX findings_by_target ON findings (dest_device, is_lead, last_seen);
    CREATE INDEX leads_by_rank ON findings (
        rank, last_seen, mute, sensor, is_lead, class, src_ip, dest_ip, src_device, dest_device,
        domain
    ) WHERE is_lead;
    CREATE INDEX open_findings ON findings (
        is_lead, severity, last_seen DESC, is_open, mute, sensor
    ) WHERE is_open;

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
        most_missing INTEGER NOT NULL,
        sensor TEXT AS (substr(id, nullif(instr(id, '@'), 0) + 1))
    ) WITHOUT ROWID;
    CREATE INDEX devices_by_sensor ON devices (sensor, last_seen);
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
        is_told INTEGER NOT NULL,   -- it has been reported as a beacon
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
        problems TEXT NOT NULL,     -- a line for each
        backlog INTEGER NOT NULL DEFAULT 0,
        status TEXT NOT NULL DEFAULT 'own'  -- see SensorRow
    ) WITHOUT ROWID;

    -- A sensor's, while it publishes; see spool.py.
    CREATE TABLE spool (
        revision INTEGER PRIMARY KEY, is_device INTEGER NOT NULL, id TEXT NOT NULL UNIQUE
    );
    CREATE TABLE receipts (
        revision INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        server TEXT NOT NULL,
        destination TEXT NOT NULL
    );

    -- A hub's. `time` is the machine's.
    CREATE TABLE received (
        id TEXT PRIMARY KEY, revision INTEGER NOT NULL, time INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE untold (id TEXT PRIMARY KEY) WITHOUT ROWID;    -- alerts that no outbox has yet
    CREATE TABLE suspects (     -- each sensor's latest finding of an outside source or server
        class TEXT NOT NULL,
        suspect TEXT NOT NULL,
        sensor TEXT NOT NULL,
        finding TEXT NOT NULL,
        first_seen INTEGER NOT NULL,
        last_seen INTEGER NOT NULL,
        rank REAL NOT NULL,
        hosts INTEGER NOT NULL,
        flows INTEGER NOT NULL,
        accepted INTEGER NOT NULL,
        refused INTEGER NOT NULL,
        packets INTEGER NOT NULL,
        bytes INTEGER NOT NULL,
        PRIMARY KEY (class, suspect, sensor)
    ) WITHOUT ROWID;
    """,
    3: """
    -- Retention and learning go by run time, which passes only while nidsd watches. It is in the
    -- columns called active, and from now on in the last_seen of domains and of routers.
    CREATE TABLE clock (    -- one row
        run_time INTEGER NOT NULL,
        mark INTEGER NOT NULL   -- new at each checkpoint; see folder.py
    );
    INSERT INTO clock SELECT min(coalesce(max(time), 0), strftime('%s') * 1000000), 0 FROM (
        SELECT max(last_seen) AS time FROM devices
        UNION ALL SELECT max(last_seen) FROM findings
        UNION ALL SELECT max(last_seen) FROM routers
        UNION ALL SELECT max(time) FROM received
    );

    -- NULL at a hub. In a sensor's findings of version 2, last_seen stands for it.
    ALTER TABLE findings ADD last_active INTEGER;
    CREATE INDEX findings_by_age ON findings (last_active) WHERE last_active NOT NULL;
    ALTER TABLE devices ADD last_active INTEGER;
    UPDATE devices SET last_active = last_seen WHERE sensor IS NULL;
    ALTER TABLE devices ADD via TEXT;   -- the MAC on its frames, if that is a repeater's
    ALTER TABLE peers ADD first_active INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE peers ADD last_active INTEGER NOT NULL DEFAULT 0;
    UPDATE peers SET first_active = first_seen, last_active = last_seen WHERE device NOT LIKE '%@%';

    -- For each row of sensors and of received: its time, and the run time when that was new.
    CREATE TABLE heard (
        id TEXT PRIMARY KEY, time INTEGER NOT NULL, last_active INTEGER NOT NULL
    ) WITHOUT ROWID;
    INSERT INTO heard SELECT id, time, time FROM received;

    -- Until the machine is restarted, a mute ends at this uptime, whatever the clock says.
    ALTER TABLE mutes ADD boot TEXT;
    ALTER TABLE mutes ADD ends INTEGER;
    """,
    4: """
    -- When the owner acknowledged it, in the machine's time. The note stays if it is opened again.
    ALTER TABLE findings ADD handled INTEGER;
    ALTER TABLE findings ADD note TEXT;

    -- These now hold all that says whether a host needs attention, and what its story is.
    DROP INDEX findings_by_source;
    DROP INDEX findings_by_target;
    CREATE INDEX findings_by_source ON findings (
        src_device, is_lead, last_seen, handled, mute, sensor, severity, class, is_open
    );
    CREATE INDEX findings_by_target ON findings (
        dest_device, is_lead, last_seen, handled, mute, sensor, severity, class, is_open, src_device
    );
    CREATE INDEX odd_names ON findings (id) WHERE domain IS NULL AND instr(record, '"server_name"');
    DROP INDEX open_findings;
    CREATE INDEX open_findings ON findings (
        is_lead, severity, last_seen DESC, is_open, mute, sensor, handled
    ) WHERE is_open;
    """,
}
VERSION = max(MIGRATIONS)
