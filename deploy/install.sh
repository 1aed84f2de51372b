#!/usr/bin/env bash
# Installs, upgrades or removes nidsd as a systemd service. It is safe to run again.
set -euo pipefail
umask 022

usage="usage: install.sh [--iface NAME] [--notify URL] [--wheel FILE] | --uninstall | --purge
  --iface NAME  the interface for a first configuration; default: the LAN side
  --notify URL  send alerts to this Apprise URL, unless the settings have one; ps shows it
  --wheel FILE  install this wheel, not the source; wheels beside it are used too
  --uninstall   remove the program, and keep the configuration, the logs and the state
  --purge       remove those too, and the user"
source=$(cd "$(dirname "$0")/.." && pwd)
home=/opt/nidsd
config=/etc/nidsd/nidsd.toml
unit=/etc/systemd/system/nidsd.service
console=/etc/systemd/system/nidsd-console.service
fail2ban=/etc/fail2ban
rotation=/etc/logrotate.d/nidsd
# The system's own, because the service cannot see into home folders.
python=${PYTHON:-/usr/bin/python3}

fail() {
    echo "install.sh: $1" >&2
    exit "${2:-1}"
}

# The first interface with a private address and no default route; else the one with that route.
lan_interface() {
    local wan
    wan=$(ip -4 route show default | sed -n 's/.* dev \([^ ]*\).*/\1/p' | head -n 1)
    ip -o -4 address show up | awk -v wan="$wan" '
        $2 != wan && $2 !~ /^(docker|veth|virbr|br-[0-9a-f]+$)/ &&
            $4 ~ /^(10\.|192\.168\.|172\.(1[6-9]|2[0-9]|3[01])\.)/ && !lan { lan = $2 }
        END { print lan ? lan : wan }'
}

# Each version gets a folder of its own, so a failed upgrade leaves the old one running.
install_program() {
    "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "$python must be 3.11 or later, with venv (on Debian: apt install python3-venv)"
    install -d "$home"
    fresh=$(mktemp -d "$home/version.XXXXXX")
    trap 'rm -rf "$fresh"' EXIT
    chmod 755 "$fresh"
    "$python" -m venv "$fresh"
    local pip=("$fresh/bin/pip" install --quiet --disable-pip-version-check)
    if [ -n "$wheel" ]; then
        "${pip[@]}" --no-index --find-links "$(dirname "$wheel")" "$wheel" 2>/dev/null ||
            "${pip[@]}" "$wheel"
    else
        echo "Compiling nidsd, which takes a minute or two."
        mkdir "$fresh/source" # a copy, so that root leaves nothing in the checkout
        (cd "$source" && cp -r daemon features models ./*.{toml,py,in,md} "$fresh/source")
        "${pip[@]}" "$fresh/source" ||
            fail "the build failed (on Debian: apt install build-essential python3-dev)"
        rm -rf "$fresh/source"
    fi
    "$fresh/bin/nidsd" --version
}

# A file that the operator has changed since it was installed is never replaced.
install_setting() {
    local new=$1 place=$2 last=$home/defaults/${3:-${2##*/}}
    if [ ! -e "$place" ] || cmp -s "$place" "$last"; then
        install -D -m 644 "$new" "$place"
    elif ! cmp -s "$place" "$new"; then
        echo "Kept your $place; the default is $last."
    fi
    install -D -m 644 "$new" "$last"
}

install_configuration() {
    if [ -z "$iface" ] && [ -e "$config" ]; then
        iface=$(sed -n 's/^iface = \["\([^"]*\)"\]$/\1/p' "$config")
        iface=${iface:-eth0}
    fi
    iface=${iface:-$(lan_interface)}
    [[ $iface =~ ^[[:alnum:]_.@*?-]{1,15}$ ]] || fail "name the interface to watch with --iface" 2
    sed "s/^iface = .*/iface = [\"$iface\"]/" "$source/deploy/nidsd.toml" >"$fresh/nidsd.toml"
    install_setting "$fresh/nidsd.toml" "$config"
    # The URLs of `notify` are secrets.
    chown root:nidsd "$config"
    chmod 640 "$config"
}

# A missing interface is waited for, but these would keep the new version from starting.
check_settings() {
    if grep -E '^PROBLEM +(settings|model|notify)' <("$fresh/bin/nidsd" doctor --config "$1"); then
        fail "mend that, and run this again; the installed version is unchanged"
    fi
}

# It counts as the operator's own change, so that an upgrade keeps it.
add_notify() {
    local trial=$fresh/trial.toml
    if grep -qE '^\s*notify\s*=' "$config"; then
        grep -qF -- "$notify" "$config" || echo "Kept your notify; add the URL in $config."
        return
    fi
    install -m 640 -g nidsd "$config" "$trial" # the doctor reads it as that user
    printf '\nnotify = ["%s"]\n' "$notify" >>"$trial"
    check_settings "$trial"
    cat "$trial" >"$config"
    rm "$trial"
}

# Also without fail2ban, which finds them if it is installed later.
install_jail() {
    local part
    for part in filter jail; do
        install_setting "$source/deploy/fail2ban/$part.d/nidsd.conf" \
            "$fail2ban/$part.d/nidsd.conf" "fail2ban-$part.conf"
    done
}

# An operator who has disabled it is not overruled.
restart_console() {
    if systemctl is-enabled --quiet nidsd-console; then
        systemctl restart nidsd-console
        echo "For the console's link, run: nidsd console --link"
    else
        systemctl try-restart nidsd-console
    fi
}

install_service() {
    install_program
    id nidsd >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir /nonexistent --shell /usr/sbin/nologin nidsd
    install -d -m 750 -o nidsd -g nidsd /var/log/nidsd
    install_configuration
    check_settings "$config"
    if [ -n "$notify" ]; then add_notify; fi
    install_setting "$source/deploy/logrotate" "$rotation"
    install_setting "$source/systemd/nidsd.service" "$unit"
    if [ -e "$console" ]; then had_console=yes; else had_console=no; fi
    install_setting "$source/systemd/nidsd-console.service" "$console"
    install_jail
    ln -sfn "$fresh" "$home/current"
    trap - EXIT
    ln -sfn "$home/current/bin/nidsd" /usr/local/bin/nidsd
    systemctl daemon-reload
    systemctl enable --quiet nidsd
    if [ "$had_console" = no ]; then systemctl enable --quiet nidsd-console; fi
    systemctl restart nidsd || fail "nidsd did not start; see: journalctl -u nidsd"
    restart_console
    find "$home" -maxdepth 1 -name 'version.*' ! -samefile "$fresh" -exec rm -rf {} +
    "$fresh/bin/nidsd" doctor --config "$config" || true
    echo "nidsd is running. Its settings are in $config."
}

# A jail whose log is gone would keep fail2ban from starting.
purge_jail() {
    fail2ban-client stop nidsd >/dev/null 2>&1 || true
    rm -f "$fail2ban"/{filter,jail}.d/nidsd.{conf,local}
    if [ ! -e "$fail2ban/jail.conf" ]; then
        rmdir "$fail2ban"/{filter,jail}.d "$fail2ban" 2>/dev/null || true
    fi
}

uninstall() {
    local service
    for service in nidsd-console nidsd; do
        systemctl disable --quiet --now "$service" 2>/dev/null || true
    done
    rm -rf "$home" "$unit" "$console" "$rotation" /usr/local/bin/nidsd
    systemctl daemon-reload
    if [ "$action" = --purge ]; then
        rm -rf /etc/nidsd /var/log/nidsd /var/lib/nidsd "$unit.d" "$console.d"
        purge_jail
        if id nidsd >/dev/null 2>&1; then userdel nidsd; fi
    else
        echo "Kept /etc/nidsd, /var/log/nidsd, /var/lib/nidsd and the fail2ban jail; --purge removes them."
    fi
}

action=install iface='' notify='' wheel=$(compgen -G "$source/wheels/nidsd-*.whl" || true)
while [ $# -gt 0 ]; do
    case $1 in
    --iface) iface=${2:?$usage} && shift ;;
    --notify) notify=${2:?$usage} && shift ;;
    --wheel) wheel=$(realpath -e "${2:?$usage}") && shift || exit 2 ;;
    --uninstall | --purge) action=$1 ;;
    -h | --help) echo "$usage" && exit ;;
    *) fail "$usage" 2 ;;
    esac
    shift
done
[[ $notify != *[\"\\[:space:]]* ]] || fail "percent-encode the URL's quotes, backslashes and spaces" 2
[ "$(id -u)" -eq 0 ] || fail "run it as root, with sudo"
[ -d /run/systemd/system ] || fail "this machine is not running systemd"
if [ "$action" = install ]; then install_service; else uninstall; fi
