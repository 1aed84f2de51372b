#!/usr/bin/env bash
# Runs in a fresh Debian under systemd, with no network but its own loopback.
set -euxo pipefail
log=/var/log/nidsd/alerts.json
config=/etc/nidsd/nidsd.toml
state=/var/lib/nidsd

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

test ! -e /bin/kill # reloads must work without procps
cd /root && tar xf nidsd.tar.gz
nidsd/deploy/install.sh --iface lo
test -z "$(systemd-analyze verify /etc/systemd/system/nidsd.service 2>&1)"
doctor_checks_the_state --config $config
grep -q 'CapEff:.0*2000$' "/proc/$(pid)/status"
test "$(stat -c %U "/proc/$(pid)/status")" = nidsd
alerts_on_a_scan_from 127.0.0.11
test "$(stat -c %a $log)" = 640
state_holds 127.0.0.11
if runuser -u nobody -- cat $state/nidsd.db; then exit 1; fi

first=$(pid)
printf '%s\n' 'syslog = "/dev/log"' 'filter = "tcp"' >>$config
systemctl reload nidsd
eventually "journalctl -u nidsd | grep -q reloaded"
alerts_on_a_scan_from 127.0.0.12
eventually "journalctl -p notice..notice -t nidsd | grep -q 127.0.0.12"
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

# An upgrade from a version that had no state, with settings that the operator has changed.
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

# Started by hand as root, it gives root up and still follows a device that is made again.
nidsd --iface near --user nidsd --metrics off 2>by-hand.log &
for life in 1 2; do
    ip link add near up type veth peer name far && ip link set far up
    eventually "[ \$(grep -c 'near: capturing' by-hand.log) = $life ]"
    ip link delete near
    eventually "tail -n 1 by-hand.log | grep -q 'no such interface'"
done
grep -q 'CapPrm:.0*2000$' /proc/$!/status
grep -qP "^Uid:(\t$(id -u nidsd)){4}$" /proc/$!/status
kill $! && wait $!

nidsd/deploy/install.sh --uninstall
test ! -e /opt/nidsd -a -e $config -a -e $log -a -s $state/nidsd.db
if systemctl -q is-active nidsd; then exit 1; fi
nidsd/deploy/install.sh --purge
test ! -e /etc/nidsd -a ! -e /var/log/nidsd -a ! -e $state
touch /root/passed
