"""Checks a wheel's size, its licences, and that it holds every file of the package."""

import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
MOST_BYTES = 15_000_000
LICENCES = ["LICENSE", "cpp/third_party/eigen/COPYING.MPL2"]


def faults(wheel: Path) -> list[str]:
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    metadata = "-".join(wheel.name.split("-")[:2]) + ".dist-info"
    wanted = {f"{metadata}/licenses/{licence}" for licence in LICENCES} | {
        path.relative_to(ROOT / "python").as_posix()
        for path in ROOT.glob("python/latentx/**/[!.]*")
        if path.is_file() and path.suffix not in (".pyc", ".so")
    }
    found = [f"{wheel.name} lacks {name}" for name in sorted(wanted - names)]
    if wheel.stat().st_size >= MOST_BYTES:
        found.append(f"{wheel.name} is not under {MOST_BYTES / 1e6:g} MB")
    return found


if __name__ == "__main__":
    wheel = Path(sys.argv[1])
    print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")
    sys.exit("\n".join(faults(wheel)) or None)
