"""The classes of a user's own model, noted beside the state so that a mute can name them."""

import os
from contextlib import suppress
from pathlib import Path

from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.features.errors import NidsdError
from nidsd.models.model_file import load_info, shipped_models

FILE_NAME = "model-classes"
MAX_BYTES = 1 << 18  # above all that a model may have


def note_classes(config: Config) -> None:
    """The state reports a folder that cannot be written, and the classifier a bad model."""
    if not config.state or config.model in (NO_MODEL, *shipped_models()):
        return
    with suppress(OSError, NidsdError):
        folder, classes = Path(config.state), load_info(config.model).classes[1:]
        folder.mkdir(0o750, parents=True, exist_ok=True)
        # Root may be writing in another user's folder, so no link there may be followed.
        (folder / FILE_NAME).unlink(missing_ok=True)
        with (folder / FILE_NAME).open("x", encoding="utf-8") as file:
            file.write("\n".join(classes))


def noted_classes(folder: Path) -> list[str]:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), os.fdopen(os.open(folder / FILE_NAME, flags), "rb") as file:
        return (file.read(MAX_BYTES) or b"").decode(errors="replace").splitlines()
    return []
