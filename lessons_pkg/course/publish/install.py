"""The first cell of every notebook that we hand out, which installs the package."""

import json
from itertools import takewhile

import nbformat

from ..errors import DISTRIBUTION
from .address import DOWNLOADS, Address
from .wheel import package_version, wheel_name

TAG = "install"
READY = "The course's package is ready. Go on to the next cell."
# With a first line of `# @title`, Colab folds a cell by the one and JupyterLab by the other.
FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}
# The modules that show a given extra to be installed already.
MODULES = {"": ["lessons_pkg"], "homework": ["lessons_pkg", "otter"]}

# Every source is a file or a URL: the bare name, on an index, would be a stranger's package.
TEMPLATE = """\
# @title Run this cell first. It sets up the course's package, and says when it is ready.
# Nothing is installed if you have this version or a later one.
import importlib.metadata
import importlib.util
import pathlib
import re
import shutil
import subprocess
import sys


def _too_old(name):
    number = re.search(r"[0-9]+([.][0-9]+)*", name)[0]
    return [int(part) for part in number.split(".")] < {release}


def _ready():
    if not all(map(importlib.util.find_spec, {modules})):
        return False
    # A clone has no record of its version beside it, and so is never replaced.
    folders = importlib.util.find_spec("lessons_pkg").submodule_search_locations
    beside = [str(pathlib.Path(folder).parent) for folder in folders]
    records = importlib.metadata.distributions(name="{distribution}", path=beside)
    return not any(_too_old(record.version) for record in records)


if not _ready():
    _wheels = pathlib.Path.cwd().glob("lessons_pkg-[0-9]*-any.whl")
    sources = [file.as_uri() for file in _wheels if not _too_old(file.name)]
{remote}    install = [sys.executable, "-m", "pip", "install"]
    if sources and not importlib.util.find_spec("pip"):
        add_pip = [sys.executable, "-m", "ensurepip"]
        if shutil.which("uv"):
            install = ["uv", "pip", "install", "--python", sys.executable]
        elif subprocess.run(add_pip, capture_output=True).returncode:
            raise RuntimeError(
                f"{{sys.executable}} has no pip, and cannot add it. Install pip or uv (on "
                "Debian or Ubuntu, the package python3-venv), and run this cell again."
            )
    for source in sources:
        print("Installing from", source, "(this can take a few minutes)", flush=True)
        command = [*install, f"{requirement} @ {{source}}"]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode == 0:
            break
        print(result.stderr)
    else:
        if any(source.startswith("file:") for source in sources):
            raise RuntimeError("The package is here, but did not install. The cause is above.")
        raise RuntimeError(
            "The course's package is missing or too old. Get {wheel} "
            "from the course's site (the download menu of any chapter) or your instructor, "
            "save or upload it beside this notebook, and run this cell again."
        )
    importlib.invalidate_caches()
    if "lessons_pkg" in sys.modules:
        raise RuntimeError("The package was updated. Restart the kernel, and run all again.")
print("{ready}")"""


def install_source(address: Address, *, extra: str = "") -> str:
    """Return code that installs the package, with `extra`, if it is absent or older than ours.

    The code tries a wheel beside the notebook, then the site, then the repository.
    """
    remote = []
    if address.site:
        remote.append(f"{address.site}/{DOWNLOADS}/{wheel_name()}")
    if address.repository:
        branch = f"@{address.branch}" if address.branch else ""
        remote.append(f"git+{address.repository}{branch}")
    return TEMPLATE.format(
        release=[int(part) for part in takewhile(str.isdigit, package_version().split("."))],
        distribution=DISTRIBUTION,
        modules=json.dumps(MODULES[extra]),
        remote="".join(f"    sources.append({json.dumps(url)})\n" for url in remote),
        requirement=f"{DISTRIBUTION}[{extra}]" if extra else DISTRIBUTION,
        wheel=wheel_name(),
        ready=READY,
    )


def install_cell(address: Address, *, extra: str = "") -> nbformat.NotebookNode:
    """Return `install_source` as a folded code cell whose id and tag are ``install``."""
    source = install_source(address, extra=extra)
    return nbformat.v4.new_code_cell(source, id=TAG, metadata={"tags": [TAG], **FOLDED})
