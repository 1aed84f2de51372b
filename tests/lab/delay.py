"""A slow wire in user space, for kernels without netem."""

from tests.lab.namespace import Namespace

# Both programs quit when their standard input ends.
_WITH_OPEN_STDIN = ("sh", "-c", 'sleep infinity | "$@"', "sh")


def join_with_delay(
    switch: Namespace, near_bridge: str, far_bridge: str, delay_ms: float, jitter_ms: float
) -> None:
    """Join two bridges so that a frame takes `delay_ms`, give or take `jitter_ms`, each way."""
    for tap, bridge in (("near-tap", near_bridge), ("far-tap", far_bridge)):
        switch.ip(f"tuntap add {tap} mode tap", f"link set {tap} master {bridge} up")

    # wirefilter splits its plugs at the first colon, so only the second can be a tap:// address.
    hub_folder = switch.new_folder("hub")
    hub = switch.start(
        *_WITH_OPEN_STDIN, "vde_switch", "--hub", "--tap", "near-tap", "--sock", hub_folder
    )
    hub.wait_for(lambda: (hub_folder / "ctl").exists(), "its socket")
    plugs, delay = f"{hub_folder}:tap://far-tap", f"{delay_ms}+{jitter_ms}"
    wire = switch.start(*_WITH_OPEN_STDIN, "wirefilter", "--vde-plug", plugs, "--delay", delay)

    def taps_forward() -> bool:
        ports = switch.run("bridge", "link", "show").stdout.splitlines()
        return all("state forwarding" in port for port in ports if "-tap" in port)

    wire.wait_for(taps_forward, "both taps to forward")
