"""Model files: safetensors, with the model's description as JSON in the metadata."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nidsd.features.errors import NidsdError
from nidsd.models.info import FORMAT_VERSION, ModelInfo
from nidsd.models.model import Model
from nidsd.models.plausibility import check_tensors
from nidsd.models.problems import first_problem

SHIPPED = Path(__file__).with_name("shipped")
SUFFIX = ".safetensors"
METADATA_KEY = "nidsd"


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob(f"*{SUFFIX}"))}


def load_model(name_or_path: str | Path) -> Model:
    with _opened(name_or_path) as (info, file):
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        check_tensors(info, tensors)
        return Model(info, tensors)


def load_info(name_or_path: str | Path) -> ModelInfo:
    with _opened(name_or_path) as (info, _):
        return info


@contextmanager
def _opened(name_or_path: str | Path) -> Iterator[tuple[ModelInfo, Any]]:
    """Whatever is wrong with the file is a NidsdError."""
    path = shipped_models().get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        shipped = ", ".join(shipped_models())
        raise NidsdError(f"model {path}: no such file; the shipped models are {shipped}")
    try:
        path.open("rb").close()  # safetensors calls every failure to open "not found"
        with safe_open(path, framework="numpy") as file:
            yield _read_info(path, file.metadata() or {}), file
        return
    except OSError as error:
        cause = error.strerror or str(error)
    except SafetensorError as error:
        cause = f"damaged, or not a safetensors file ({error})"
    except ValidationError as error:
        problem = first_problem(error)
        cause = f"invalid description: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except KeyError as error:
        cause = f"damaged: {error} is missing"
    except (ValueError, TypeError, IndexError, RecursionError) as error:
        cause = f"damaged: {error}"
    raise NidsdError(f"model {path}: {cause}")


def is_model_file(path: Path) -> bool:
    with suppress(OSError, SafetensorError), safe_open(path, framework="numpy"):
        return True
    return False


def save_model(model: Model, path: Path) -> None:
    """Replace the file in one step, so that a reload never sees half of it."""
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in model.tensors.items()}
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_bytes(save(tensors, {METADATA_KEY: json.dumps(model.info.stored_fields())}))
        temporary.replace(path)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise NidsdError(f"{path}: {error.strerror}") from None


def _read_info(path: Path, metadata: dict[str, str]) -> ModelInfo:
    if METADATA_KEY not in metadata:
        raise NidsdError(f"model {path}: a safetensors file, but not one that nidsd wrote")
    fields = json.loads(metadata[METADATA_KEY])
    if fields["format_version"] > FORMAT_VERSION:
        raise NidsdError(
            f"model {path}: its format version is {fields['format_version']}, and this nidsd"
            f" reads up to {FORMAT_VERSION}; upgrade nidsd"
        )
    return ModelInfo.model_validate(fields)
