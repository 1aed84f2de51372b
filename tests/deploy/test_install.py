"""nidsd installed as a user would, away from the checkout and with no extras."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.deploy.container import boot_and_run, make_debian, run
from tests.library_examples import run_examples
from tests.paths import DEMO, NIDSD, ROOT
from tests.running import alerts_in

pytestmark = [pytest.mark.install, pytest.mark.needs("git"), pytest.mark.xdist_group("install")]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """As `make bundle` lays it out, with the wheel built from a git URL."""
    source, bundle = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("dist") / "nidsd"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    author = "-c", "user.name=nidsd", "-c", "user.email=nidsd@localhost"
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "copy"]):
        run("git", *step, cwd=source)
    wheels = bundle / "wheels"
    run(sys.executable, "-m", "pip", "wheel", "--wheel-dir", wheels, f"git+file://{source}")
    (plain,) = wheels.glob("nidsd-*")
    tools = {"PATH": f"{NIDSD.parent}:{os.environ['PATH']}"}
    run(NIDSD.with_name("auditwheel"), "repair", "--wheel-dir", wheels, plain, env=tools)
    plain.unlink()
    assert len(list(wheels.glob("nidsd-*manylinux*"))) == 1
    for folder in ("deploy", "systemd"):
        shutil.copytree(source / folder, bundle / folder)
    shutil.rmtree(source)
    return bundle


def test_a_wheel_built_from_a_git_url_replays_a_capture_and_is_a_library(bundle, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", "--no-index", *(bundle / "wheels").iterdir())
    assert len(alerts_in(run(tmp_path / "bin/nidsd", "--pcap", DEMO, cwd=tmp_path))) == 1
    installed = {path.name for path in tmp_path.glob("lib/*/site-packages/*")}
    assert "nidsd" in installed
    assert not installed & {"daemon", "features", "models", "tests", "torch"}
    run(tmp_path / "bin/pip", "install", "pandas")
    run_examples(tmp_path / "bin/python", tmp_path)


@pytest.mark.needs("root", "debootstrap", "systemd-nspawn")
@pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="Debian 12 needs a wheel for Python 3.11"
)
def test_the_service_lives_its_whole_life_under_a_real_systemd(bundle, tmp_path):
    tree = tmp_path / "debian"
    make_debian(tree)
    shutil.make_archive(tree / "root/nidsd", "gztar", bundle.parent)
    manual = (ROOT / "docs/fleet.md").read_text().partition("## Set it up")[2].partition("\n## ")[0]
    (tree / "root/manual.sh").write_text("".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)))
    page = (ROOT / "docs/threat-lists.md").read_text()
    for unit, path in re.findall(r"```ini\n(# /(\S+)\n.*?)```", page, re.DOTALL):
        (tree / path).write_text(unit)
    output = boot_and_run(tree, Path(__file__).with_name("in_container.sh"))
    assert (tree / "root/passed").exists(), output[-4000:]
    shutil.rmtree(tree)
