#!/usr/bin/env bash
# Runs in a fresh Debian under systemd, with no network but its own loopback.
set -euxo pipefail
log=/var/log/nidsd/alerts.json
config=/etc/nidsd/nidsd.toml
state=/var/lib/nidsd
jail=/etc/fail2ban/jail.d/nidsd.conf

eventually() { timeout 90 bash -c "until $1; do sleep 0.2; done"; }
pid() { systemctl show --value --property MainPID nidsd; }
restarted() { eventually "[ \$(systemctl show --value -p MainPID nidsd) != $1 ] && systemctl -q is-active nidsd"; }
alerts_on_a_scan_from() {
    nmap -sS -n -Pn -p1-300 -e lo -S "$1" 127.0.0.2 >/dev/null
    eventually "grep -qs '\"alert\",\"src_ip\":\"$1\"' $log"
}
state_holds() {
    local rows="sqlite3.connect('file:$state/nidsd.db?mode=ro', uri=True).execute('SELECT src_ip FROM findings')"
    eventually "runuser -u nidsd -- python3 -c \"import sqlite3; print(*$rows)\" | grep -qF $1"
}
state_is_the_services_alone() { test -z "$(find $state ! -user nidsd -o -perm /o=rwx)"; }
doctor_checks_the_state() {
    nidsd doctor "$@" | grep "^ok *state *$state/nidsd.db is whole"
    state_is_the_services_alone
}

console_answers() {
    eventually "python3 /root/ask_console.py 2>/dev/null"
    local process=/proc/$(systemctl show --value --property MainPID nidsd-console)
    grep -q 'CapBnd:.0*$' "$process/status"
    test "$(stat -c %U "$process/status")" = nidsd
    test "$(ss -Hltn 'sport = :9789' | awk '{print $4}')" = 127.0.0.1:9789
}
all_is_set_up() {
    console_answers
    test "$(stat -c '%a %U:%G' $config)" = '640 root:nidsd'
    cmp nidsd/deploy/fail2ban/filter.d/nidsd.conf /etc/fail2ban/filter.d/nidsd.conf
    grep -qx 'enabled = false' $jail
}

cat >/root/ask_console.py <<'END'
from urllib.request import Request, urlopen
token = open("/var/lib/nidsd/console-token").read().strip()
urlopen(Request("http://127.0.0.1:9789/", headers={"Authorization": f"Bearer {token}"}), timeout=5)
END
python3 -u - >/root/messages <<'END' &
from http.server import BaseHTTPRequestHandler, HTTPServer
class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
HTTPServer(("127.0.0.1", 8000), Webhook).serve_forever()
END

test ! -e /bin/kill # reloads must work without procps
cd /root && tar xf nidsd.tar.gz
echo json://127.0.0.1:8000/secret | nidsd/deploy/install.sh --iface lo --notify -
test -z "$(systemd-analyze verify /etc/systemd/system/nidsd{,-console}.service 2>&1)"
all_is_set_up
nidsd console --link | grep -qF -- "$(cat $state/console-token)"
if runuser -u nobody -- grep -rs 8000/secret /etc/nidsd /opt/nidsd/{defaults,current/*.toml}; then exit 1; fi
doctor_checks_the_state --config $config
grep -q 'CapEff:.0*2000$' "/proc/$(pid)/status"
test "$(stat -c %U "/proc/$(pid)/status")" = nidsd
alerts_on_a_scan_from 127.0.0.11
test "$(stat -c %a $log)" = 640
state_holds 127.0.0.11
if runuser -u nobody -- cat $state/nidsd.db; then exit 1; fi

first=$(pid)
printf '%s\n' 'syslog = "/dev/log"' 'filter = "tcp"' >>$config
echo 'home_networks = ["127.0.0.12/32"]' >>$config # so that its scan is grave enough to be sent
systemctl reload nidsd
eventually "journalctl -u nidsd | grep -q reloaded"
alerts_on_a_scan_from 127.0.0.12
eventually "grep -qF 127.0.0.12 messages"
nidsd status | grep -F 127.0.0.12
eventually "journalctl -p crit..crit -t nidsd | grep -q 127.0.0.12"
logrotate --force /etc/logrotate.d/nidsd
alerts_on_a_scan_from 127.0.0.13
grep -q 127.0.0.12 $log.1
test "$(pid)" = "$first"

kill -KILL "$first" && restarted "$first"
eventually "grep -F 127.0.0.11 $log | grep -q '\"end_reason\":\"crash\"'"
second=$(pid)
kill -STOP "$second" && restarted "$second"
journalctl -u nidsd | grep 'Watchdog timeout'
alerts_on_a_scan_from 127.0.0.14

# With the service stopped, it is the doctor that makes SQLite's side files.
systemctl stop nidsd
doctor_checks_the_state --config $config
doctor_checks_the_state --iface lo --state $state
sed -i '/^user = /d' $config
chown root $state/nidsd.db
(nidsd doctor --config $config || true) | grep '^PROBLEM *state'
chown nidsd $state/nidsd.db
cp $config changed.toml
nidsd doctor --config changed.toml >of-another-file
if grep state of-another-file; then exit 1; fi

# An upgrade from a version with no state, console or jail, whose settings the operator has changed.
systemctl disable --now nidsd-console
rm -r /etc/systemd/system/nidsd-console.service /etc/fail2ban /opt/nidsd/defaults/{*console*,fail2ban*}
chown root:root $config && chmod 644 $config
sed -i '/^StateDirectory/d; /NIDSD_STATE/d' /etc/systemd/system/nidsd.service /opt/nidsd/defaults/nidsd.service
rm -r $state
systemctl daemon-reload
systemctl start nidsd
test ! -e $state
nidsd/deploy/install.sh
cmp $config changed.toml
test "$(ls -d /opt/nidsd/version.* | wc -l)" = 1
alerts_on_a_scan_from 127.0.0.15
state_holds 127.0.0.15
doctor_checks_the_state --config $config
all_is_set_up

# The next upgrade keeps the operator's jail, and leaves off the console that they turned off.
echo 'bantime = 1d' >>$jail
systemctl disable --now nidsd-console
nidsd/deploy/install.sh --notify json://127.0.0.1:8000/another
cmp $config changed.toml
grep -q 1d $jail
if systemctl -q is-active nidsd-console; then exit 1; fi
systemctl enable --now nidsd-console

# A threat list that the manual's unit fetches from this machine, and one that the sandbox hides.
lists=/var/lib/nidsd-lists
mkdir published && echo 198.51.100.9 | tee published/drop_v4.json >published/ipblocklist.csv
python3 -m http.server --bind 127.0.0.1 --directory published 8001 2>/dev/null &
eventually "curl -fs http://127.0.0.1:8001/ >/dev/null"
sed -i -E 's|https://\S+/|http://127.0.0.1:8001/|' /etc/systemd/system/nidsd-lists.service
test -z "$(systemd-analyze verify /etc/systemd/system/nidsd-lists.{service,timer} 2>&1)"
systemctl daemon-reload
systemctl start nidsd-lists.service
echo "threat_list = ['$lists/ipblocklist.csv']" >>$config
systemctl reload nidsd
eventually "journalctl -u nidsd | grep -q 'ipblocklist.csv: 1 entry'"
echo 198.51.100.10 >>published/ipblocklist.csv && echo '<html>' >published/drop_v4.json
if systemctl start nidsd-lists.service; then exit 1; fi
eventually "journalctl -u nidsd | grep -q 'ipblocklist.csv: 2 entries'"
grep -qx 198.51.100.9 $lists/drop_v4.json
nidsd doctor --config $config | grep '^ok *list'
cp $lists/ipblocklist.csv /tmp
(nidsd doctor --config $config --threat-list /tmp/ipblocklist.csv || true) | grep 'service cannot see'
kill $!

# Started by hand as root, it gives root up and still follows a device that is made again.
nidsd --iface near --user nidsd --metrics off --threat-list $lists/ipblocklist.csv 2>by-hand.log &
for life in 1 2; do
    ip link add near up type veth peer name far && ip link set far up
    eventually "[ \$(grep -c 'near: capturing' by-hand.log) = $life ]"
    ip link delete near
    eventually "tail -n 1 by-hand.log | grep -q 'no such interface'"
done
touch $lists/ipblocklist.csv
eventually "[ \$(grep -c 'ipblocklist.csv: 2 entries' by-hand.log) = 2 ]"
grep -q 'CapPrm:.0*2000$' /proc/$!/status
grep -qP "^Uid:(\t$(id -u nidsd)){4}$" /proc/$!/status
kill $! && wait $!

nidsd/deploy/install.sh --uninstall
test ! -e /opt/nidsd -a -e $config -a -e $log -a -s $state/nidsd.db
if systemctl -q is-active nidsd nidsd-console; then exit 1; fi
test -e $jail -a ! -e /etc/systemd/system/nidsd-console.service
nidsd/deploy/install.sh --purge
test ! -e /etc/nidsd -a ! -e /var/log/nidsd -a ! -e $state -a ! -e /etc/fail2ban

# The manual's commands for a fleet, with the hub and a sensor on this one machine.
echo "127.0.0.1 hub.example.org $(hostname)" >>/etc/hosts
ip link add eth0 up type veth peer name far && ip link set far up
(cd nidsd && bash -eux /root/manual.sh)
hub_status='nidsd status --state /var/lib/nidsd-hub'
eventually "$hub_status | grep -q '^north is .*: up'"
nidsd doctor --config /etc/nidsd/hub.toml
test -z "$(systemd-analyze verify /etc/systemd/system/nidsd-hub{,-console}.service 2>&1)"
sed -i 's/^iface = .*/iface = ["lo"]/' $config
nidsd/deploy/install.sh # which upgrades both
alerts_on_a_scan_from 127.0.0.16
eventually "$hub_status | grep -q '@north .*127.0.0.16'"
sed 's,lib/nidsd,&-hub,; s/9789/9791/' ask_console.py | python3
if runuser -u nobody -- grep -rsE 'tls://.*[0-9a-f]{32}' /etc /opt/nidsd/defaults; then exit 1; fi
nidsd/deploy/nats/fleet.sh remove north
eventually "(nidsd doctor --config $config || true) | grep -q 'refuses the user'"
nidsd/deploy/install.sh --purge
test ! -e /var/lib/nidsd-hub -a ! -e /etc/systemd/system/nidsd-hub.service
touch /root/passed
