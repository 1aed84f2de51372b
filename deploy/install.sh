#!/usr/bin/env bash
# Installs, upgrades or removes nidsd as a systemd service. It is safe to run again.
set -euo pipefail
umask 022

usage="usage: install.sh [--iface NAME | --hub] [--join FILE] [--notify -|URL] [--wheel FILE]
       install.sh --uninstall | --purge
  --iface NAME  the interface for a first configuration; default: the LAN side
  --hub         install a hub; beside the sensor, if this machine has one
  --join FILE   use the NATS server of this file, which nats/fleet.sh wrote
  --notify -    send alerts to an Apprise URL, unless the settings have one; it is read from
                standard input, or asked for on a terminal
  --notify URL  the same, but ps and your shell's history show the URL, which is a secret
  --wheel FILE  install this wheel, not the source; wheels beside it are used too
  --uninstall   remove the program, and keep the configuration, the logs and the state
  --purge       remove those too, and the user"
source=$(cd "$(dirname "$0")/.." && pwd)
home=/opt/nidsd
config=/etc/nidsd/nidsd.toml
unit=/etc/systemd/system/nidsd.service
console=/etc/systemd/system/nidsd-console.service
hub_config=/etc/nidsd/hub.toml
hub_unit=/etc/systemd/system/nidsd-hub.service
hub_console=/etc/systemd/system/nidsd-hub-console.service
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
        echo "Compiling nidsd, which takes a few minutes."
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
    install_private "$fresh/nidsd.toml" "$config"
}

# The URLs in the settings are secrets.
install_private() {
    install_setting "$1" "$2"
    chown root:nidsd "$2"
    chmod 640 "$2"
}

join_fleet() {
    local settings=$1 certificate=${1%.toml}-nats.pem text lines keys='sensor|publish'
    if [ "$settings" = "$hub_config" ]; then keys=nats; fi
    text=$(sed -E 's/^\xEF\xBB\xBF//; s/^\s+|\s+$//g' "$join") # as an editor may have saved it
    if ! lines=$(grep -E "^($keys) = \"[^\"]+\"$" <<<"$text") || [[ $text != *-----END* ]]; then
        fail "$join is damaged, or not for this: a hub takes hub.join, and a sensor its own" 2
    fi
    sed -n '/^-----BEGIN/,/^-----END/p' <<<"$text" >"$certificate"
    # At the top, since what follows a [[table]] belongs to it.
    lines+=$'\n'"nats_ca = \"$certificate\""$'\n'$(grep -vE "^\s*($keys|nats_ca)\s*=" "$settings")
    echo "$lines" >"$settings"
}

# A missing interface is waited for, but these would keep the new version from starting.
check_settings() {
    if grep -E '^PROBLEM +(settings|model|list|notify)' <("$fresh/bin/nidsd" doctor --config "$1"); then
        fail "mend that, and run this again; the installed version is unchanged"
    fi
}

# It counts as the operator's own change, so that an upgrade keeps it.
add_notify() {
    local config=$1 trial=$fresh/trial.toml
    if grep -qE '^\s*notify\s*=' "$config"; then
        [[ $(<"$config") == *"$notify"* ]] || echo "Kept your notify; add the URL in $config."
        return
    fi
    install -m 640 -g nidsd "$config" "$trial" # the doctor reads it as that user
    printf '\nnotify = ["%s"]\n' "$notify" >>"$trial"
    check_settings "$trial"
    cat "$trial" >"$config"
    rm "$trial"
}

# No program is given the URL as an argument, or in its environment.
read_notify() {
    read -rsp "Apprise URL (not shown): " notify || true # the last line may lack its end
    if [ -t 0 ]; then echo >&2; fi
    notify=${notify%$'\r'}
    [ -n "$notify" ] || fail "--notify - needs a URL on standard input" 2
}

# Also without fail2ban, which finds them if it is installed later.
install_jail() {
    local part
    for part in filter jail; do
        install_setting "$source/deploy/fail2ban/$part.d/nidsd.conf" \
            "$fail2ban/$part.d/nidsd.conf" "fail2ban-$part.conf"
    done
}

# It is enabled at first; an operator who has disabled it since is not overruled.
install_console() {
    local service=${2##*/}
    if [ ! -e "$2" ]; then new_consoles+=("$service"); fi
    install_setting "$1" "$2"
}

restart_console() {
    if systemctl is-enabled --quiet "$1"; then
        systemctl restart "$1"
        echo "For the console's link, run: nidsd console --link${2:-}"
    else
        systemctl try-restart "$1"
    fi
}

# --join and --notify are for the hub with --hub, and else for the sensor if there is one.
take_flags() {
    if [ "$1" = "$flags_for" ] && [ -n "$join" ]; then join_fleet "$1"; fi
    check_settings "$1"
    if [ "$1" = "$flags_for" ] && [ -n "$notify" ]; then add_notify "$1"; fi
}

install_sensor() {
    install -d -m 750 -o nidsd -g nidsd /var/log/nidsd
    install_configuration
    take_flags "$config"
    install_setting "$source/deploy/logrotate" "$rotation"
    install_setting "$source/systemd/nidsd.service" "$unit"
    install_console "$source/systemd/nidsd-console.service" "$console"
    install_jail
}

# Its console is the sensor's, on the hub's state and a port of its own.
install_hub() {
    install_private "$source/deploy/hub.toml" "$hub_config"
    take_flags "$hub_config"
    install_setting "$source/systemd/nidsd-hub.service" "$hub_unit"
    sed -E 's/^(StateDirectory=|Environment=.*|After=|Description=)nidsd/&-hub/
        s/^ExecStart=.*/& --listen 127.0.0.1:9791/' \
        "$source/systemd/nidsd-console.service" >"$fresh/console.service"
    install_console "$fresh/console.service" "$hub_console"
}

# A server that an earlier fleet.sh set up does not let sensors ask what the hub holds.
upgrade_nats() {
    local settings=/etc/nats-nidsd/nats-server.conf
    if [ -e $settings ] && ! grep -qF '.progress"' $settings; then
        "$source/deploy/nats/fleet.sh" upgrade
    fi
}

start() {
    systemctl enable --quiet "$1"
    systemctl restart "$1" || fail "$1 did not start; see: journalctl -u $1"
    restart_console "$1-console" "${3:-}"
    "$fresh/bin/nidsd" doctor --config "$2" || true
    echo "$1 is running. Its settings are in $2."
}

# Whatever this machine runs is upgraded, since there is one program for all of it.
install_service() {
    local has_hub=$hub has_sensor='' flags_for=$config new_consoles=()
    if [ -e "$hub_unit" ]; then has_hub=yes; fi
    if [ -e "$unit" ] || [ -n "$iface" ] || [ -z "$has_hub" ]; then has_sensor=yes; fi
    if [ -n "$hub" ] || [ -z "$has_sensor" ]; then flags_for=$hub_config; fi
    if [ -n "$hub" ] && [ -z "$join" ] && [ ! -e "$hub_config" ]; then
        fail "a new hub needs --join hub.join, which nats/fleet.sh init writes" 2
    fi
    install_program
    id nidsd >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir /nonexistent --shell /usr/sbin/nologin nidsd
    if [ -n "$has_sensor" ]; then install_sensor; fi
    if [ -n "$has_hub" ]; then install_hub; fi
    ln -sfn "$fresh" "$home/current"
    trap - EXIT
    ln -sfn "$home/current/bin/nidsd" /usr/local/bin/nidsd
    systemctl daemon-reload
    if [ ${#new_consoles[@]} -gt 0 ]; then systemctl enable --quiet "${new_consoles[@]}"; fi
    if [ -n "$has_hub" ]; then
        upgrade_nats
        start nidsd-hub "$hub_config" " --state /var/lib/nidsd-hub --listen 127.0.0.1:9791"
    fi
    if [ -n "$has_sensor" ]; then start nidsd "$config"; fi
    find "$home" -maxdepth 1 -name 'version.*' ! -samefile "$fresh" -exec rm -rf {} +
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
    for service in nidsd{,-hub}{-console,}; do
        systemctl disable --quiet --now "$service" 2>/dev/null || true
    done
    rm -rf "$home" "$unit" "$console" "$hub_unit" "$hub_console" "$rotation" /usr/local/bin/nidsd
    systemctl daemon-reload
    if [ "$action" = --purge ]; then
        rm -rf /etc/nidsd /var/log/nidsd /var/lib/nidsd{,-hub}
        rm -rf "$unit.d" "$console.d" "$hub_unit.d" "$hub_console.d"
        purge_jail
        if id nidsd >/dev/null 2>&1; then userdel nidsd; fi
    else
        echo "Kept /etc/nidsd, /var/log/nidsd, /var/lib/nidsd and the fail2ban jail; --purge removes them."
    fi
}

action=install iface='' hub='' join='' notify='' wheel=$(compgen -G "$source/wheels/nidsd-*.whl" || true)
while [ $# -gt 0 ]; do
    case $1 in
    --iface) iface=${2:?$usage} && shift ;;
    --hub) hub=yes ;;
    --join) join=$(realpath -e "${2:?$usage}") && shift || exit 2 ;;
    --notify) notify=${2:?$usage} && shift ;;
    --wheel) wheel=$(realpath -e "${2:?$usage}") && shift || exit 2 ;;
    --uninstall | --purge) action=$1 ;;
    -h | --help) echo "$usage" && exit ;;
    *) fail "$usage" 2 ;;
    esac
    shift
done
if [ "$notify" = - ]; then read_notify; fi
[[ $notify != *[\"\\[:space:]]* ]] || fail "percent-encode the URL's quotes, backslashes and spaces" 2
[ "$(id -u)" -eq 0 ] || fail "run it as root, with sudo"
[ -d /run/systemd/system ] || fail "this machine is not running systemd"
if [ "$action" = install ]; then install_service; else uninstall; fi
