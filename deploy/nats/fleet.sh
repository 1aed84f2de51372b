#!/usr/bin/env bash
# Sets up a NATS server for a hub, and admits sensors to it.
set -euo pipefail
umask 077

usage="usage: fleet.sh init HOST | add NAME... | remove NAME... | upgrade
  init HOST    configure the server, which is reached at this name or address; writes hub.join
  add NAME     admit a sensor, or give it a new password; writes NAME.join
  remove NAME  shut a sensor out
  upgrade      bring the permissions up to date; every password stays
A .join file is for install.sh --join. It holds a password."
# With a folder of your own, the system's service is left alone: run nats-server -c yourself.
folder=${NATS_FOLDER:-/etc/nats-nidsd}
store=${NATS_FOLDER:-/var/lib/nats-nidsd}
port=${NATS_PORT:-4222}

fail() {
    echo "fleet.sh: $1" >&2
    exit "${2:-1}"
}

# It belongs to whoever ran sudo, so that they can copy it.
write_join() {
    local file=$1.join
    shift
    rm -f "$file"
    { printf '%s\n' "$@" && cat "$folder/certificate.pem"; } >"$file"
    chown "${SUDO_UID:-$(id -u)}" "$file"
    echo "Wrote $file."
}

init() {
    local host=$1 kind=DNS password
    [[ $host =~ ^[[:alnum:].:-]+$ ]] || fail "give the server's name or address" 2
    [ ! -e "$folder/key.pem" ] || fail "$folder is set up; to shut everyone out, delete it first"
    if [[ $host =~ ^[0-9.]+$|: ]]; then kind=IP; fi
    mkdir -p "$folder"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500 \
        -subj /CN=nidsd -addext "subjectAltName=$kind:$host" \
        -addext keyUsage=digitalSignature,keyCertSign \
        -keyout "$folder/key.pem" -out "$folder/certificate.pem" 2>/dev/null ||
        fail "openssl could not make a certificate for $host"
    if [[ $host == *:* ]]; then host="[$host]"; fi
    echo "$host:$port" >"$folder/address"
    password=$(openssl rand -hex 16)
    local text
    text=$(<"$(dirname "$0")/nats-server.conf")
    text=${text//PASSWORD/$password} && text=${text//LISTEN/"${NATS_LISTEN:-0.0.0.0}:$port"}
    text=${text//STORE/"$store"} && text=${text//FOLDER/"$folder"}
    echo "$text" >"$folder/nats-server.conf"
    : >"$folder/sensors.conf"
    write_join hub "nats = \"tls://nidsd.hub:$password@$host:$port\""
}

remove() {
    sed -i "/^\"sensor-$1\" /d" "$folder/sensors.conf"
}

# It changes only what 0.2.0 wrote, so the operator's own edits stay.
upgrade() {
    local import='(\{service: \{account: hub, subject: "nidsd\.[^".]+)("\}\})'
    sed -i -E 's/(exports: \[\{service: "nidsd\.\*"\})\]/\1, {service: "nidsd.*.progress"}]/' \
        "$folder/nats-server.conf"
    sed -i -E -e 's/publish: "(nidsd\.[^".]+)"/publish: ["\1", "\1.progress"]/' \
        -e "s/imports: \[$import\]/imports: [\1\2, \1.progress\2]/" "$folder/sensors.conf"
}

add() {
    local password subject=nidsd.$1 question=nidsd.$1.progress
    password=$(openssl rand -hex 16)
    remove "$1"
    local may="permissions: {publish: [\"$subject\", \"$question\"], subscribe: \"_INBOX.>\"}"
    local user="users: [{user: \"$1\", password: \"$password\", $may}]"
    local import="imports: [{service: {account: hub, subject: \"$subject\"}},"
    import+=" {service: {account: hub, subject: \"$question\"}}]"
    echo "\"sensor-$1\" {$user, $import, limits: {max_connections: 16}}" >>"$folder/sensors.conf"
    write_join "$1" "sensor = \"$1\"" "publish = \"tls://$1:$password@$(<"$folder/address")\""
}

restart_service() {
    chgrp -R nats "$folder"
    chmod -R g+rX "$folder"
    install -D -m 644 /dev/stdin /etc/systemd/system/nats-server.service.d/nidsd.conf <<END
[Service]
ExecStart=
ExecStart=/usr/sbin/nats-server -c $folder/nats-server.conf
StateDirectory=${store##*/}
StateDirectoryMode=0700
Restart=always
RestartSec=5
END
    chmod 755 /etc/systemd/system/nats-server.service.d
    systemctl daemon-reload
    systemctl enable --quiet nats-server
    systemctl restart nats-server
}

[ $# -ge 2 ] || [ "${1:-}" = upgrade ] || fail "$usage" 2
[ -n "${NATS_FOLDER:-}" ] || [ "$(id -u)" -eq 0 ] || fail "run it as root, with sudo"
[ -n "${NATS_FOLDER:-}" ] || getent group nats >/dev/null || fail "apt install nats-server first"
action=$1 && shift
case $action in
init) init "$1" ;;
add | remove | upgrade)
    [ -e "$folder/address" ] || fail "run fleet.sh init HOST first"
    [ "$action" != upgrade ] || [ $# -eq 0 ] || fail "$usage" 2
    for name; do
        [[ $name =~ ^[A-Za-z0-9_-]{1,63}$ && $name != hub ]] ||
            fail "a name has up to 63 letters, digits, - and _, and is not hub" 2
        [ "$action" = add ] || grep -q "^\"sensor-$name\" " "$folder/sensors.conf" ||
            fail "there is no sensor $name"
    done
    upgrade
    for name; do "$action" "$name"; done
    ;;
*) fail "$usage" 2 ;;
esac
if [ -z "${NATS_FOLDER:-}" ]; then restart_service; fi
