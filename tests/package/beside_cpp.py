"""A user's program, which ./run starts outside the checkout, with a C++ writer as its argument."""

import subprocess
import sys

import wakedb

with wakedb.open("state", schema="tasks.fbs") as db:
    with db.write(type="Assigned", actor="planner") as txn:
        txn.put("tasks", {"id": 7, "owner": "ana"})
    assert db.get("tasks", 7) == {"id": 7, "owner": "ana"}
    assert list(db.scan("tasks", index="by_owner", eq=["ana"])) == [{"id": 7, "owner": "ana"}]

    feed = db.subscribe(topics=["Task"], to=2)
    with subprocess.Popen(sys.argv[1], stdout=subprocess.PIPE, text=True) as writer:
        assert [event.row for batch in feed for event in batch] == [{"id": 7, "owner": "bo"}]
        assert "At revision 1: ana" in writer.communicate()[0]
    assert writer.returncode == 0

    assert db.get("tasks", 7, at=1) == {"id": 7, "owner": "ana"}
    assert [change.row["owner"] for change in db.history("tasks", 7)] == ["ana", "bo"]
    assert db.sql("SELECT owner FROM tasks WHERE id = ?", [7]) == [{"owner": "bo"}]
print("wakedb", wakedb.__version__)
