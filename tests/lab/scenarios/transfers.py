"""Benign: data that flows mostly one way."""

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_responder
from tests.lab.mail_servers import start_mail_sink
from tests.lab.scenarios.operations import ssh_command
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import PASSWORD, USER, start_nginx, start_sshd, start_vsftpd

UPLOADS, UPLOAD_BYTES = 32, 2_000_000


@scenario("benign", fast=True, outbound=True)
def parallel_uploads(scene):
    """Many alike sessions to one login service, each of which does real work."""
    client, server = scene.host(LAN), scene.host(WAN)
    part = client.folder / "part"
    part.write_bytes(scene.randbytes(UPLOAD_BYTES))
    tool = scene.in_turn(["scp", "https", "ftp", "scp"])
    if tool == "https":
        start_nginx(server, tls_port=443, uploads=True)
        upload = f"curl -fsSk -T {part} {scene.url(server, 'https')}/part@"
    elif tool == "ftp":
        start_vsftpd(server)
        upload = f"curl -sS -u {USER}:{PASSWORD} -T {part} {scene.url(server, 'ftp')}/part@"
    else:
        options = ssh_command(scene, start_sshd(server), server).removeprefix("ssh")
        upload = f"scp {options} {part} server:part@"
    # sshd starts to drop connections when ten have yet to log in.
    at_once = scene.randint(4, 9) if tool == "scp" else scene.choice([8, 16, UPLOADS])
    with scene.recording() as running:
        script = f"seq {UPLOADS} | xargs -P {at_once} -I @ {upload}"
        running.append(scene.start(client, "sh", "-c", script))


@scenario("benign", fast=True, outbound=True)
def one_way_video(scene):
    """A camera's steady stream, in a burst for each frame, with nothing coming back."""
    camera, recorder = scene.host(LAN), scene.host(WAN)
    recorder.ignore("meta l4proto udp")
    size, frames = scene.choice([1200, 1328, 1400]), scene.choice([15, 25, 30])
    packets, steps = scene.whole(100, 1500) / frames, []
    for frame in range(frames * scene.seconds):
        count = round(packets * (4 if frame % frames == 0 else scene.uniform(0.6, 1.1)))
        steps += [["send", size, count], ["send", scene.randint(100, size), 1, 1 / frames]]
    ends = scene.address(camera), scene.address(recorder), scene.choice([1234, 5004, 50_000])
    with scene.recording() as running:
        running.append(scene.play(camera, [[0, "udp", *ends, steps]]))


@scenario("benign", outbound=True)
def syslog(scene):
    """A firewall's log lines, from one socket or from a new one for each."""
    sender, collector = scene.host(LAN), scene.host(WAN)
    start_responder(collector, ports="514")
    ends = "udp", scene.address(sender), scene.address(collector), 514
    one_socket = scene.in_turn([True, False, True])
    rate = scene.around(20, 400) if one_socket else scene.around(3, 40)
    lines = [(start, ["send", scene.whole(80, 500)]) for start in scene.arrivals(rate)]
    if one_socket:
        sessions = [[0, *ends, [[*line, 1, scene.expovariate(rate)] for _, line in lines]]]
    else:
        sessions = [[start, *ends, [line]] for start, line in lines]
    with scene.recording() as running:
        running.append(scene.play(sender, sessions))


def delivery(scene):
    """The steps of one SMTP session. Some senders only look, and leave."""
    body = "\r\n".join(["x" * 76] * scene.whole(10, 800))
    envelope = ["MAIL FROM:<bob@lab.test>", f"RCPT TO:<{USER}@lab.test>", "DATA", f"{body}\r\n."]
    lines = ["", f"HELO {'m' * scene.randint(3, 20)}.lab.test", *envelope * (scene.random() < 0.8)]
    return [["line", line] for line in (*lines, "QUIT")]


@scenario("benign")
def mail_server(scene):
    """It takes mail from many, and delivers to many, of which some are dead and retried."""
    server, peers = scene.host(LAN), scene.crowd(WAN, scene.whole(50, 500))
    dead = scene.crowd(WAN, scene.whole(3, 25), silent=True)
    for host in (server, peers.host):
        start_mail_sink(host, "::" if scene.six else "0.0.0.0")
    own = scene.address(server)
    incoming = [
        [start, "tcp", scene.choice(peers.addresses), own, 25, delivery(scene)]
        for start in scene.arrivals(scene.around(0.5, 6))
    ]
    outgoing = [
        [start, "tcp", own, scene.choice(peers.addresses), 25, delivery(scene)]
        for start in scene.arrivals(scene.around(1, 8))
    ]
    for target in dead.addresses:
        outgoing += [[start, "tcp", own, target, 25, []] for start in scene.beats(20)]
    with scene.recording() as running:
        running += [scene.play(peers.host, incoming), scene.play(server, outgoing)]
