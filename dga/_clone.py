"""Let `import dga` work in a clone after `pip install .`, where Python finds the uncompiled source first."""

import filecmp
import sys
from pathlib import Path

SOURCE_SUFFIXES = {".dat", ".dga", ".html", ".json", ".marisa", ".pxd", ".py", ".pyx", ".toml", ".txt"}
DATA_FOLDERS = ("dictionaries", "feeds")  # beside the package in a clone, and inside it once installed


def installed_copy(package: str, compiled_module: str) -> str:
    """Return the folder of the installed package. Raise ImportError unless it was built from this source."""
    source = Path(package)
    candidates = (Path(folder, "dga") for folder in sys.path)
    installed = next((each for each in candidates if (each / compiled_module).exists()), None)
    if installed is None:
        raise ImportError(f"{source} is not compiled for this Python: run pip install . in the clone")
    folders = {source: installed, **{source.parent / name: installed / name for name in DATA_FOLDERS}}
    for folder, installed_folder in folders.items():
        for file in folder.rglob("*"):
            copy = installed_folder / file.relative_to(folder)
            if file.suffix in SOURCE_SUFFIXES and not (copy.exists() and filecmp.cmp(file, copy)):
                raise ImportError(
                    f"{file} differs from the installed copy: run pip install . in the clone again, "
                    "or pip install -e . to work on the code"
                )
    return str(installed)
