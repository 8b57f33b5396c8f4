"""bundle.py FOLDER: builds a wheel there, with the system's libraries and their licences inside.

The licences are Debian's record of them, so it runs on Debian or a relative.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

HEADING = """\
The libraries in buckler.libs are Debian's builds, with new names and search paths. Each is under
the terms in its package's file here, and may be replaced. For its source code, run
`apt-get source` with the last column.

"""


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def add_licences(libraries: Path, folder: Path) -> None:
    folder.mkdir()
    index = HEADING
    for library in sorted(libraries.iterdir()):
        original = re.sub(r"-[0-9a-f]{8}\.", ".", library.name)
        native = f"*/lib/{sysconfig.get_config_var('MULTIARCH')}/*{original}"
        package = run("dpkg-query", "--search", native).partition(":")[0]
        source = run("dpkg-query", "--show", "-f", "${source:Package}=${source:Version}\n", package)
        index += f"{library.name:44}{package:24}{source.split()[0]}\n"

        terms = Path("/usr/share/doc", package, "copyright")
        shutil.copy(terms, folder / package)
        for text in Path("/usr/share/common-licenses").iterdir():
            if re.search(rf"{re.escape(str(text))}(?![\w-])", terms.read_text(errors="replace")):
                shutil.copy(text, folder)
    (folder / "README").write_text(index)


def bundle(destination: Path, scratch: Path) -> None:
    built, repaired, unpacked = scratch / "built", scratch / "repaired", scratch / "unpacked"
    subprocess.run(["pip", "wheel", "--no-deps", "--wheel-dir", built, "."], check=True)
    run("auditwheel", "repair", "--zip-compression-level=0", "-w", repaired, *built.iterdir())
    run("wheel", "unpack", "--dest", unpacked, *repaired.iterdir())
    [root] = unpacked.iterdir()
    [licences] = root.glob("*.dist-info/licenses")
    add_licences(root / "buckler.libs", licences / "bundled")
    destination.mkdir(parents=True, exist_ok=True)
    print(run("wheel", "pack", "--dest-dir", destination, root), end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        bundle(Path(sys.argv[1]), Path(temporary))
