"""What the tests share, besides the fixtures in conftest.py."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import wakedb

ROOT = Path(__file__).resolve().parents[2]
# How long to wait for something that must happen. It is never spent in a test that passes.
PATIENCE = 60
SCHEMA = """include "wakedb.fbs";
table Task (stored: "tasks", primary_key: "id", index: "by_owner=owner", unique: "by_slug=slug",
            topic: "Task", filter_keys: "owner") {
  id: long; owner: string; slug: string;
}
table Total (stored: "totals", primary_key: "group,name") { group: string; name: int; count: long; }
"""


def assign(db: wakedb.Database, key: int, owner: str = "ana") -> int:
    with db.write("Assigned", actor="planner") as txn:
        txn.put("tasks", {"id": key, "owner": owner})
    return txn.revision


def start_python(
    *arguments: str | Path, directory: Path, leaves_threads: bool = False
) -> subprocess.Popen[str]:
    environment = {**os.environ, "PYTHONPATH": str(Path(wakedb.__file__).parents[1])}
    if leaves_threads:
        # Python 3.11 may itself read a daemon thread's freed state at exit, which crashes it under
        # the allocator of its development mode.
        environment["PYTHONMALLOC"] = "default"
    return subprocess.Popen(
        [sys.executable, "-X", "dev", *arguments],
        cwd=directory,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def finish(process: subprocess.Popen[str]) -> tuple[int, str, str]:
    with process:
        try:
            out, err = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    return process.returncode, out, err


def run_program(code: str, directory: Path, leaves_threads: bool = False) -> tuple[int, str, str]:
    """Runs code in a new interpreter, with `db` open on the database in that directory."""
    prelude = "import os, sys, threading, time, wakedb\ndb = wakedb.open('state')\n"
    program = prelude + textwrap.dedent(code)
    return finish(start_python("-c", program, directory=directory, leaves_threads=leaves_threads))
