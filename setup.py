"""Compiles every source module that imports cython. The rest is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

FOLDERS = [Path("features"), Path("models"), Path("daemon")]
TOP = Path("daemon/api")  # installed as the package `nidsd` itself
TREE = Path("build/tree")
RUNTIME = "nidsd.features._cython_runtime"  # one copy of Cython's support code for all
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-plt", "-Wno-unused-function", "-Wno-sign-compare"]
FLAGS += ["-finline-limit=2000"]  # the steps of a packet into their loop
FLAGS += ["-fsigned-char", "-ffp-contract=off"]  # as on x86-64, so that ARM gives the same rows


def import_name(path: Path) -> str:
    inside = path.relative_to(TOP) if path.is_relative_to(TOP) else path
    return ".".join(["nidsd", *inside.parts]).removesuffix(".py")


def link_tree() -> None:
    """Cython and mypy do not follow package-dir, so show them the layout that it makes."""
    (TREE / "nidsd").mkdir(parents=True, exist_ok=True)
    for path in [*FOLDERS, *TOP.glob("*.py")]:
        link = TREE / "nidsd" / path.name
        if not link.is_symlink():
            link.symlink_to("../../.." / path)


def headers_changed() -> bool:
    """Cython misses a .pxd that is cimported as a whole module, and would keep stale code."""
    headers = [path.stat().st_mtime for folder in FOLDERS for path in folder.rglob("*.pxd")]
    made = [path.with_suffix(".c") for path in map(Path("build/c").joinpath, sources)]
    return any(path.exists() and path.stat().st_mtime < max(headers) for path in made)


link_tree()
sources = sorted(path for folder in FOLDERS for path in folder.rglob("*.py"))
extensions = [
    Extension(import_name(path), [str(path)], [str(path.parent)], extra_compile_args=FLAGS)
    for path in sources
    if "import cython" in path.read_text(encoding="utf-8").splitlines()
]
setup(
    packages=[import_name(path.parent) for path in sources if path.name == "__init__.py"],
    ext_modules=cythonize(
        [*extensions, Extension(RUNTIME, ["build/_cython_runtime.c"], extra_compile_args=FLAGS)],
        shared_utility_qualified_name=RUNTIME,
        build_dir="build/c",
        force=headers_changed(),
        include_path=[str(TREE)],
        compiler_directives={
            "auto_pickle": False,
            "cdivision": True,
            "initializedcheck": False,
            "wraparound": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
