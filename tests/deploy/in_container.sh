#!/usr/bin/env bash
# Runs in a fresh Debian under systemd, with no network but its own loopback.
set -euxo pipefail
log=/var/log/nidsd/alerts.json
config=/etc/nidsd/nidsd.toml

eventually() { timeout 90 bash -c "until $1; do sleep 0.2; done"; }
pid() { systemctl show --value --property MainPID nidsd; }
restarted() { eventually "[ \$(systemctl show --value -p MainPID nidsd) != $1 ] && systemctl -q is-active nidsd"; }
alerts_on_a_scan_from() {
    nmap -sS -n -Pn -p1-300 -e lo -S "$1" 127.0.0.2 >/dev/null
    eventually "grep -qs '\"alert\",\"src_ip\":\"$1\"' $log"
}

test ! -e /bin/kill # reloads must work without procps
cd /root && tar xf nidsd.tar.gz
nidsd/deploy/install.sh --iface lo
test -z "$(systemd-analyze verify /etc/systemd/system/nidsd.service 2>&1)"
nidsd doctor --config $config
grep -q 'CapEff:.0*2000$' "/proc/$(pid)/status"
test "$(stat -c %U "/proc/$(pid)/status")" = nidsd
alerts_on_a_scan_from 127.0.0.11
test "$(stat -c %a $log)" = 640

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
second=$(pid)
kill -STOP "$second" && restarted "$second"
journalctl -u nidsd | grep 'Watchdog timeout'
alerts_on_a_scan_from 127.0.0.14

cp $config changed.toml
nidsd/deploy/install.sh
cmp $config changed.toml
test "$(ls -d /opt/nidsd/version.* | wc -l)" = 1
alerts_on_a_scan_from 127.0.0.15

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
test ! -e /opt/nidsd -a -e $config -a -e $log
if systemctl -q is-active nidsd; then exit 1; fi
nidsd/deploy/install.sh --purge
test ! -e /etc/nidsd -a ! -e /var/log/nidsd
touch /root/passed
