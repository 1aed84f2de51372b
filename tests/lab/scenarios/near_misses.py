"""Guessing at real servers in less usual ways, and the rightful use that comes closest to it."""

from tests.lab import LAN, WAN, LabError
from tests.lab.databases import start_redis
from tests.lab.mail_servers import start_dovecot, start_mail_sink
from tests.lab.scenarios.credentials import (
    admitted,
    attempts,
    password,
    refused,
    run_in_turn,
    two_hosts,
    user_name,
    word,
)
from tests.lab.scenarios.operations import keep_succeeding, ssh_command
from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.services import move_to_odd_port, start_pair
from tests.lab.servers import PASSWORD, USER, start_patient_vsftpd, start_sshd
from tests.lab.serving import folder_of, write_lines

SMB1 = "--option='client min protocol=NT1' -m NT1"
MOVED = "redis", "mysql", "postgres", "imap", "telnet", "imaps"  # guessing.py moves SSH and FTP


def lines(*texts):
    return [["line", text] for text in texts]


def tcp(scene, client, server, port):
    return "tcp", scene.address(client), scene.address(server), port


@scenario("attack")
def ftp_guessing_in_a_connection(scene):
    client, server = two_hosts(scene)
    pam, own = scene.in_turn([(False, 0), (False, 1), (True, 0)])  # who delays a refusal
    refusals = start_patient_vsftpd(
        server, {}, fail_delay=pam, settings=[f"delay_failed_login={own}"]
    )
    pause, steps = scene.around(0.02, 0.2 if pam else 1), lines("")
    for name, guess in attempts(scene, 600, [USER, *(user_name(scene) for _ in range(50))]):
        steps += [*lines(f"USER {name}", f"PASS {guess}"), ["wait", pause]]
    with refused(scene, client, server, refusals) as running:
        running.append(scene.play(client, [[0, *tcp(scene, client, server, 21), steps]]))


@scenario("benign", outbound=True)
def ftp_crawler(scene):
    """Long sessions that ask about many files, of which many are missing."""
    client, server = two_hosts(scene)
    files = {word(scene, scene.randint(4, 24)): scene.whole(10, 20_000) for _ in range(40)}
    refusals = start_patient_vsftpd(server, files, fail_delay=True)
    missing = scene.in_turn([0.1, 0.5, 0.9])

    def some_name():
        return (
            word(scene, scene.randint(4, 24))
            if scene.random() < missing
            else scene.choice(list(files))
        )

    steps, pause = (
        lines("", f"USER {USER}", f"PASS {PASSWORD}", "SYST", "PWD", "TYPE I"),
        scene.around(0.02, 0.8),
    )
    verbs = scene.choice([["SIZE"], ["MDTM"], ["SIZE", "MDTM"], ["CWD", "SIZE", "MDTM"]])
    for name in (some_name() for _ in range(300)):
        steps += [*lines(*(f"{verb} {name}" for verb in verbs)), ["wait", pause]]
    urls = [
        f"{scene.url(server, 'ftp')}/{some_name() * (scene.random() < 0.8)}" for _ in range(150)
    ]
    options = f"--rate {scene.randint(1, 5)}/s -u {USER}:{PASSWORD}"
    curl = f"curl -s {options} {' '.join(urls)} >/dev/null; true"
    with admitted(scene, refusals) as running:
        running.append(scene.play(client, [[0, *tcp(scene, client, server, 21), steps]]))
        running.append(scene.start(client, "sh", "-c", curl))


def typed_into_smbclient(scene, pair, commands, pause):
    script = write_lines(
        pair.client.folder / "typed", *(f"echo '{text}'; sleep {pause:.2f}" for text in commands)
    )
    return scene.start(
        pair.client,
        "sh",
        "-c",
        f"sh {script} | {pair.service.client}; true",
        env=pair.env | {"PASSWORD": PASSWORD},
    )


@scenario("attack")
def smb_guessing_in_a_connection(scene):
    """smbclient connects as nobody, and then sets up session after session."""
    pair = start_pair(scene, "smb", scene.choice([LAN, WAN]))
    options = f"-s /dev/null -p 445 -I $ADDRESS -U% {scene.in_turn(['', SMB1])}"
    anonymous = pair.service._replace(client=f"smbclient {options} '//server/IPC$'")
    pair = pair._replace(service=anonymous)
    commands = [f"logon {USER} {password(scene)}" for _ in range(400)]
    with refused(scene, pair.client, pair.server, pair.refusals) as running:
        running.append(typed_into_smbclient(scene, pair, commands, scene.around(0.1, 1)))


@scenario("benign", outbound=True)
def smb_small_file_operations(scene):
    pair = start_pair(scene, "smb", LAN)
    jobs = [
        "ls",
        "allinfo file{0}",
        "get file{0} /dev/null",
        "get {1} /dev/null",
        "cd {1}",
        "ls {1}",
    ]
    jobs = scene.sample(jobs, scene.randint(1, 4))
    commands = [scene.choice(jobs).format(scene.randrange(3), password(scene)) for _ in range(400)]
    with admitted(scene, pair.refusals) as running:
        running.append(typed_into_smbclient(scene, pair, commands, scene.around(0.1, 1)))


def with_password(pair, secret):
    return f'export PASSWORD={secret}; echo "$JOB" | {pair.service.client}'


@scenario("attack")
def guessing_at_moved_services(scene):
    pair = start_pair(scene, scene.in_turn(MOVED), scene.choice([LAN, WAN]))
    move_to_odd_port(scene, pair)
    pause = scene.around(0.3, 2)
    with refused(scene, pair.client, pair.server, pair.refusals) as running:
        for _ in range(2):
            commands = [with_password(pair, password(scene)) for _ in range(150)]
            running.append(run_in_turn(scene, pair.client, commands, lambda: pause, env=pair.env))


@scenario("benign", outbound=True)
def sessions_at_moved_services(scene):
    pair = start_pair(scene, scene.in_turn(MOVED), LAN)
    move_to_odd_port(scene, pair)
    with admitted(scene, pair.refusals) as running:
        command, pause = with_password(pair, PASSWORD), scene.around(0.3, 2)
        running.append(keep_succeeding(scene, pair.client, command, pause, env=pair.env))


@scenario("benign", outbound=True)
def mistyped_passwords(scene):
    """A person gets it wrong once or twice, and then works."""
    name = scene.in_turn(["imap", "mysql", "smb", "telnet", "postgres", "pop3s"])
    pair = start_pair(scene, name, LAN)
    slips = [PASSWORD[: -scene.randint(1, 2)] for _ in range(scene.randint(1, 2))]
    commands = [with_password(pair, slip) for slip in slips]
    commands += [f"{with_password(pair, PASSWORD)} || exit 1"] * scene.randint(2, 12)
    with scene.recording() as running:
        running.append(
            run_in_turn(scene, pair.client, commands, lambda: scene.uniform(1.5, 5), env=pair.env)
        )
    if not pair.refusals():
        raise LabError(f"the {name} server refused no login")


@scenario("benign", outbound=True)
def mistyped_ssh_passwords(scene):
    """Several people, each of whom is prompted again within the connection."""
    people, server = scene.crowd(LAN, scene.randint(2, 4)), scene.host(WAN)
    sshd = start_sshd(server, fail_delay=scene.random() < 0.8)
    slips = {source: scene.randint(1, 2) for source in people.addresses}
    with admitted(
        scene, lambda: sshd.process.stderr.count("Failed password"), sum(slips.values())
    ) as running:
        for source, count in slips.items():
            folder = people.host.new_folder("typing")
            typed = write_lines(
                folder / "typed", *(password(scene) for _ in range(count)), PASSWORD
            )
            typing = f"sleep {scene.uniform(1.5, 4):.1f}; head -n 1 {typed}; sed -i 1d {typed}"
            write_lines(folder / "askpass", "#!/bin/sh", typing).chmod(0o755)
            job = scene.choice(
                ["uptime", "ls -l /usr/bin", "for n in 1 2 3 4 5; do df; sleep 2; done"]
            )
            ssh = f"{ssh_command(scene, sshd, server)} -oPubkeyAuthentication=no -b {source}"
            script = f"sleep {scene.uniform(0, 6):.1f}; {ssh} server '{job}'"
            env = sshd.typing("") | {"SSH_ASKPASS": str(folder / "askpass")}
            running.append(scene.start(people.host, "sh", "-c", script, env=env))


@scenario("benign", outbound=True)
def login_service_checks(scene):
    """A monitor that talks to each service, and never sends a password."""
    monitor, server = two_hosts(scene)
    counts = (
        start_dovecot(server, fail_delay=True),
        start_redis(server),
        start_patient_vsftpd(server, {}, fail_delay=True),
    )
    start_mail_sink(server, "::" if scene.six else "0.0.0.0")
    checks = {
        21: ["", *scene.choice([[], ["SYST"], ["NOOP", "SYST"]]), "QUIT"],
        25: [
            "",
            "HELO monitor.lab.test",
            *scene.choice([[], ["NOOP"], ["MAIL FROM:<>", "RSET"]]),
            "QUIT",
        ],
        **{port: ["", *["NOOP"] * scene.randrange(2), "QUIT"] for port in (110, 995)},
        **{port: ["", *["a NOOP"] * scene.randrange(3), "b LOGOUT"] for port in (143, 993)},
        6379: ["PING", *["QUIT"] * scene.randrange(2)],
    }
    sessions = [
        [
            start,
            "tls" if port in (993, 995) else "tcp",
            *tcp(scene, monitor, server, port)[1:],
            lines(*texts),
        ]
        for port, texts in checks.items()
        for start in scene.beats(scene.around(0.4, 4))
    ]
    with admitted(scene, lambda: sum(count() for count in counts)) as running:
        running.append(scene.play(monitor, sessions))


@scenario("benign", outbound=True)
def database_checks(scene):
    """The same with the servers' own clients, or with what a load balancer sends."""
    name, command = scene.in_turn(
        [
            ("postgres", f"pg_isready -t 20 -h $ADDRESS -U {USER}"),
            ("mysql", "socat -T 0.3 -u TCP:$URL_HOST:3306 /dev/null"),
            ("smb", "smbclient -s /dev/null -p 445 -I $ADDRESS -U% -c exit '//server/IPC$'"),
        ]
    )
    pair = start_pair(scene, name, LAN)
    with admitted(scene, pair.refusals) as running:
        running.append(
            keep_succeeding(scene, pair.client, command, scene.around(0.5, 2.5), env=pair.env)
        )


@scenario("benign", outbound=True)
def tiny_copies_over_ssh(scene):
    client, server = two_hosts(scene)
    sshd = start_sshd(server)
    files = folder_of(client, {f"file{number}": scene.whole(5, 900) for number in range(20)})
    scp = ssh_command(scene, sshd, server).replace("ssh", "scp", 1)
    options = scene.in_turn(["", "-O", "-oPubkeyAuthentication=no"])
    commands = [
        f"{scp} {options} {files}/file{scene.randrange(20)} server: || exit 1" for _ in range(80)
    ]
    pause = scene.around(0.5, 2)
    with admitted(scene, lambda: sshd.process.stderr.count("Failed password")) as running:
        running.append(
            run_in_turn(scene, client, commands, lambda: pause, env=sshd.typing(PASSWORD))
        )


@scenario("benign", outbound=True)
def mail_to_many_recipients(scene):
    client, server = two_hosts(scene)
    port, pause, sessions = scene.in_turn([25, 25, 587]), scene.around(0.005, 0.2), []
    start_mail_sink(server, "::" if scene.six else "0.0.0.0", port)
    for start in scene.beats(scene.around(2, 12)):
        steps = lines("", "HELO lists.lab.test", "MAIL FROM:<list@lab.test>")
        for _ in range(scene.whole(8, 100)):
            steps += [*lines(f"RCPT TO:<{user_name(scene)}@lab.test>"), ["wait", pause]]
        body = "\r\n".join(["x" * 70] * scene.whole(4, 200))
        sessions.append(
            [
                start,
                *tcp(scene, client, server, port),
                steps + lines("DATA", f"{body}\r\n.", "QUIT"),
            ]
        )
    with scene.recording() as running:
        running.append(scene.play(client, sessions))
