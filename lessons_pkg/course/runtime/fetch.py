"""Get the runtime with npm and pip, once for each machine."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from ..cache import fingerprint
from ..errors import DISTRIBUTION

HERE = Path(__file__).parent
NPM_FILES = [HERE / name for name in ("package.json", "package-lock.json", "editor.js")]
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
    "pyodide-lock.json",
)
# These must suit the Pyodide that package.json names.
PYTHON, PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"
NUMPY = "numpy==2.6.0"
NUMPY_SHA256 = "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc"


class Unavailable(Exception):
    """The runtime cannot be had on this machine. The message says why."""


def fetched() -> Path:
    """Give a folder with Pyodide's files, `numpy.whl` and `editor.js`."""
    name = f"pyodide-{fingerprint([*NPM_FILES, Path(__file__)])}"
    folder = user_cache_path(DISTRIBUTION) / name
    if folder.is_dir():
        return folder
    if not (npm := shutil.which("npm")):
        raise Unavailable("npm is not installed")
    print("Fetching Python for the page, once.", flush=True)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as scratch:
            work, made = Path(scratch), Path(scratch, "made")
            made.mkdir()
            _from_npm(npm, work, made)
            _from_pip(work, made)
            made.rename(folder)  # An interrupted fetch must not leave half under the real name.
    except OSError as error:
        if not folder.is_dir():  # If it is there, another build has just finished first.
            raise Unavailable(str(error)) from error
    return folder


def _from_npm(npm: str, work: Path, made: Path) -> None:
    for file in NPM_FILES:
        shutil.copy(file, work)
    _run("npm", work, npm, "ci", "--ignore-scripts", "--no-audit", "--fetch-retries=0")
    _run("npm", work, npm, "run", "bundle")
    modules = work / "node_modules"
    for name in PYODIDE_FILES:
        shutil.copy(modules / "pyodide" / name, made)
    notices = [
        f"{file.parent.relative_to(modules).as_posix()}\n\n{file.read_text(encoding='utf-8')}"
        for file in sorted([*modules.glob("*/LICENSE"), *modules.glob("@*/*/LICENSE")])
    ]
    ours = "Pyodide is under the Mozilla Public License 2.0. NumPy's license is in its wheel."
    (made / "LICENSES.txt").write_text("\n\n".join([ours, *notices]), encoding="utf-8")


def _from_pip(work: Path, made: Path) -> None:
    (work / "requirements.txt").write_text(
        f"{NUMPY} --hash=sha256:{NUMPY_SHA256}", encoding="utf-8"
    )
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    target = ["--platform", PLATFORM, "--python-version", PYTHON]
    _run("pip", work, *pip, *target, "--retries=0", "-r", "requirements.txt")
    [wheel] = work.glob("numpy-*.whl")
    # Two fifths of the download would be tests, type stubs and files for compilers.
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(made / "numpy.whl", "w") as slim:
        for entry in whole.infolist():
            name = entry.filename
            if "/tests/" not in name and not name.endswith((".pyi", ".a", ".h")):
                slim.writestr(entry, whole.read(entry), zipfile.ZIP_DEFLATED, 9)


def _run(tool: str, folder: Path, *command: str) -> None:
    result = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        raise Unavailable(f"{tool} failed:\n{result.stderr.strip()[-600:]}\n")
