from collections.abc import Iterator
from pathlib import Path

import pytest

import wakedb
from support import SCHEMA


@pytest.fixture
def db(tmp_path: Path) -> Iterator[wakedb.Database]:
    with wakedb.open(tmp_path / "state", schema_text=SCHEMA) as opened:
        yield opened
