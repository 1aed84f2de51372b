import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"  # other people's captures and datasets, where they are at hand
DEMO = ROOT / "tests" / "data" / "demo.pcap.gz"
INFECTED = DEMO.with_name("infected.pcap.gz")
NIDSD = Path(sys.executable).with_name("nidsd")
PEERS = ROOT / ".venv" / "peers" / "bin"  # made by `make peers`
