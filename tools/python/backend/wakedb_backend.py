"""What pip calls to build the package: it runs CMake, and packs the result as a wheel.

The environment variable CMAKE_ARGS may hold more arguments for configuring.
"""

import base64
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SOURCES = ["c", "cdc", "cmake", "db", "schema", "tools"]
SOURCES += ["CMakeLists.txt", "README.md", "pyproject.toml"]


def _version() -> str:
    return str(
        re.findall(r"project\(wakedb VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
    )


def _metadata() -> bytes:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return (
        f"Metadata-Version: 2.2\nName: wakedb\nVersion: {_version()}\n"
        f"Summary: {project['description']}\nRequires-Python: {project['requires-python']}\n"
    ).encode()


def _build_into(prefix: str) -> None:
    if shutil.which("cmake") is None:
        sys.exit("Building wakedb needs CMake, and the libraries that docs/install.md lists.")
    # Beside build/ and with its flags, so that ccache has whatever was compiled there.
    build = str(ROOT / "build-wheel")
    generator = ["-GNinja"] if shutil.which("ninja") else []
    options = [f"-DWAKEDB_{part}=OFF" for part in ("BUILD_PROGRAMS", "BUILD_TESTS", "BUILD_BENCH")]
    options += ["-DWAKEDB_INSTALL=OFF", "-DWAKEDB_UNITY_BUILD=ON", "-DWAKEDB_BUILD_WHEEL=ON"]
    options += [f"-DPython3_EXECUTABLE={sys.executable}"]
    options += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    for arguments in (
        ["--fresh", "-S", str(ROOT), "-B", build, *generator, *options],
        ["--build", build, "--parallel", jobs, "--target", "wakedb_python"],
        ["--install", build, "--component", "python", "--prefix", prefix, "--strip"],
    ):
        if subprocess.run(["cmake", *arguments], check=False).returncode != 0:
            sys.exit("CMake failed, as it says above. docs/python.md lists what the build needs.")


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as prefix:
        _build_into(prefix)
        paths = sorted(path for path in Path(prefix).rglob("*") if path.is_file())
        # A wheel holds no links, so a library goes in once, under the name that is asked for.
        linked = {path.resolve() for path in paths if path.is_symlink()}
        files = {
            str(path.relative_to(prefix)): path.read_bytes()
            for path in paths
            if path.is_symlink() or path.resolve() not in linked
        }
    tag = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"wakedb-{_version()}.dist-info"
    files[f"{info}/METADATA"] = _metadata()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: wakedb\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel_name = f"wakedb-{_version()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel_name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"wakedb-{_version()}"
    with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive:
        for source in SOURCES:
            archive.add(
                ROOT / source,
                f"{stem}/{source}",
                filter=lambda entry: None if "__pycache__" in entry.name else entry,
            )
        info = tarfile.TarInfo(f"{stem}/PKG-INFO")
        info.size = len(_metadata())
        archive.addfile(info, io.BytesIO(_metadata()))
    return f"{stem}.tar.gz"
