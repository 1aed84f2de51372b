"""Harmless stand-ins for an infection: a check-in program, and a reverse shell with its listener.

They talk only to the lab's servers, run only the commands of actors/commands.py, and end by
themselves.
"""

import shlex

from tests.lab.actors.cast import command_of
from tests.lab.serving import make_certificate
from tests.lab.sites import Site, calls, start_answerer

SHELLS = {
    "bash": "{shell} >& /dev/tcp/{target}/{port} 0>&1",
    "socat": "socat {link} EXEC:'{shell}',stderr",
    "socat_pty": "socat {link} EXEC:'{shell}',pty,stderr,setsid,sigint,sane",
    "openssl": "coproc openssl s_client -quiet -no-CAfile -connect {target}:{port} 2>/dev/null; "
    "{shell} <&${{COPROC[0]}} >&${{COPROC[1]}} 2>&1; wait",
}
PROMPT = r"\u@\h:\w\$ "


def start_check_ins(client, server, *, period=2, count=10, jitter=0.2, port=443, name="", **manner):
    """Check in `count` times over TLS 1.3, and return the client's process.

    `name` must resolve to the server. `manner` adds to the order of actors/caller.py.
    """
    site = Site(server, server.ipv4, port, name, "TLSv1.3", *make_certificate(server))
    start_answerer(site, tasks=0.15)
    return client.start(*calls(site, period, count, jitter=jitter, **manner))


def start_shell(client, server, *, count=10, pace=2, port=4444, kind="bash", prompt=PROMPT, seed=0):
    """Type `count` commands, `pace` seconds apart on average, and return the listener's process.

    The listener prints what the shell sends. `kind` is a key of SHELLS.
    """
    tls = ("TLSv1.3", *make_certificate(server)) if kind == "openssl" else ()
    site = Site(server, server.ipv4, port, "", *tls)
    listener = start_listener(site, count, pace, seed=seed)
    client.start(*shell_command(site, kind, prompt))
    return listener


def start_listener(site, count, pace, *, keystrokes=0, seed=0):
    """`keystrokes` is the usual time between two keys, or 0 to send whole lines."""
    typing = {"count": count, "pace": pace, "keystrokes": keystrokes, "seed": seed}
    return site.serve(*command_of("typist", into=None, **site.listening, **typing))


def shell_command(site, kind, prompt):
    """The command line of an unprivileged shell that connects to the site's listener."""
    link = f"{site.target}:{site.port}"
    script = SHELLS[kind].format(
        shell=f"bash --norc{' -i' if prompt else ''}",
        link=f"OPENSSL:{link},verify=0" if site.tls else f"TCP:{link}",
        target=site.target,
        port=site.port,
    )
    nobody = "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"
    bare = "env", "-i", "-C", "/", "PATH=/usr/bin:/usr/sbin:/bin", "TERM=xterm", "HISTFILE="
    # The shell's status is that of its last command, which may fail on purpose.
    script = f"export PS1={shlex.quote(prompt)}; {script}; true"
    return [*nobody, *bare, "bash", "--norc", "-c", script]
