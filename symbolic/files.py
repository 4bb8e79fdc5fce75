"""Output files, written whole or not at all."""

import os
import shutil
import tempfile
from pathlib import Path

__all__ = ["write_whole"]


def write_whole(path: str | os.PathLike[str], data: str | bytes) -> None:
    """Write `data` (text as UTF-8) so that `path` holds either all of it or what it held before."""
    content = data.encode() if isinstance(data, str) else data
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced by a file
        path.write_bytes(content)
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".greenkern-") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
