import json
from unittest.mock import Mock

import duckdb
import pytest

import evstore
from evstore import problems
from evstore.events.base import table_name
from evstore.replay import stores
from evstore.replay.seals import check_strays
from evstore.store import stretches
from evstore.store.log import Log
from evstore.store.schema import TABLES, layout
from tests.engine.tampering import digest, edit, reseal
from tests.toys import Bits

OTHER = {
    "BOOLEAN": "not coalesce({0}, false)",
    "VARCHAR": "coalesce({0}, '') || 'x'",
    "BLOB": "{0} || 'x'::blob",
    "TIMESTAMP": "{0} + interval 1 second",
    "VARCHAR[]": "list_reverse({0})",
    "DOUBLE[]": "[1.5, 2.5]",
}


def test_a_sound_store_verifies_and_says_what_was_derived(bits_store, cli):
    (run,) = json.loads(cli("replay", bits_store, "--json").stdout)["runs"]
    assert run["digest"] == digest(bits_store)
    assert run["events"] == len(evstore.open(bits_store).events)
    assert {"verdicts", "admissions", "policy weights"} <= set(run["derived"])
    assert run["figures"]["measured_as_parent"] == 0


@pytest.fixture(scope="module")
def short_run(tmp_path_factory):
    """A connection to it, in which a transaction can undo each edit."""
    path = tmp_path_factory.mktemp("short") / "run.duckdb"
    evstore.run(Bits(), path, draws=64, workers=1, rules="after").close()
    with duckdb.connect(path) as connection:
        yield connection


@pytest.mark.parametrize("kind", TABLES, ids=table_name)
def test_any_change_removal_or_addition_is_found(short_run, kind):
    table, log = table_name(kind), Log(short_run, "run.duckdb")
    first = f"where rowid = (select min(rowid) from {table})"
    statements = [f"insert into {table} (run, seq) values ('after', 99999), ('other', 1)"]
    if short_run.execute(f"from {table} limit 1").fetchall():
        statements += [f"delete from {table} {first}", f"insert into {table} select * from {table} {first}"]
        for name, sql_type in layout(kind):
            other = OTHER.get(sql_type, "coalesce({0}, 0) + 1").format(f'"{name}"')
            statements.append(f'update {table} set "{name}" = {other} {first}')

    def replay():
        check_strays(log)
        stores.verify_runs(log, problems, log.runs())

    for statement in statements:
        short_run.execute(f"begin; {statement}")
        try:
            with pytest.raises(evstore.Difference):
                replay()
        finally:
            short_run.execute("rollback")


def test_a_flipped_admission_is_found_though_both_hashes_hold(bits_copy, cli):
    ((seq, admitted),) = edit(bits_copy, "select seq, id from log_admitted where round = 19 limit 1")
    ((rejected,),) = edit(bits_copy, "select min(id) from candidates where round = 19 and not admitted")
    edit(bits_copy, f"update log_admitted set id = {rejected} where seq = {seq}")
    reseal(bits_copy, "after")
    result = cli("replay", bits_copy, "--json", status=1)
    found = {"run": "after", "seq": seq, "field": "admission.id", "logged": rejected, "derived": admitted}
    assert json.loads(result.stdout)["difference"] == found
    assert f"seq {seq}" in result.stderr


@pytest.mark.parametrize(
    ("statement", "field"),
    [
        ("update log_drawn set operator = 'keep' where round = 9 and operator = 'flip'", "draw.operator"),
        ("update log_drawn set verdict = 'changed' where verdict = 'no-op'", "draw.verdict"),
        ("update log_drawn set charged = false where verdict = 'no-op'", "draw.charged"),
        ("update log_admitted set reward = reward + 1 where round = 5", "admission.reward"),
        ("update log_chosen set id = id - 1", "best-chosen.id"),
        (
            "update log_checkpointed set state = replace(state, 'next_id\":', 'next_id\":1')",
            "checkpoint.state",
        ),
    ],
)
def test_forged_decisions_are_found(bits_copy, statement, field):
    edit(bits_copy, statement)
    reseal(bits_copy, "after")
    with pytest.raises(evstore.Difference) as raised:
        evstore.replay(bits_copy)
    assert raised.value.details["field"] == field


def test_resealing_alone_changes_nothing(bits_copy, bits_store):
    reseal(bits_copy, "after")
    assert evstore.replay(bits_copy)[0].digest == digest(bits_store)


@pytest.mark.parametrize("claimed", [1, 99])
@pytest.mark.parametrize(
    "statement",
    [
        "update log_folded set weights = [0.2, 0.3, 0.4, 0.1] where round = 9",
        "update log_admitted set reward = reward * 2",
        "update log_drawn set parent = 0 where id = (select max(id) from log_drawn)",
    ],
)
def test_claiming_another_version_hides_no_forgery(bits_copy, cli, claimed, statement):
    edit(bits_copy, f"update log_started set engine = {claimed}; {statement}")
    reseal(bits_copy, "after")
    assert "differs at seq" in cli("replay", bits_copy, status=1).stderr


def test_a_newer_versions_run_has_its_rules_checked_and_cannot_go_on(bits_copy, cli):
    edit(bits_copy, "update log_started set engine = 99")
    reseal(bits_copy, "after")
    said = cli("replay", bits_copy, "--execute").stdout
    assert "Rules: checked." in said
    assert "Strategy: not checked, as version 99 of the loop chose it" in said
    for command in ("resume", "fork"):
        assert "Upgrade evstore" in cli(command, bits_copy, status=2).stderr


def test_stretches_of_any_size_give_one_verdict(bits_copy, monkeypatch):
    evstore.fork(bits_copy, Bits(), at=17, rules={"reward": "before"}, workers=1).close()
    whole = evstore.replay(bits_copy)
    monkeypatch.setattr(stretches, "_BYTES_AT_ONCE", 50_000)
    assert evstore.replay(bits_copy) == whole


def test_runs_that_are_shared_among_processes_give_the_same_verdicts(bits_copy, monkeypatch):
    evstore.fork(bits_copy, Bits(), at=18, rules={"reward": "before"}, name="last", workers=1).close()
    alone = evstore.replay(bits_copy)
    monkeypatch.setattr(stores, "_BATCHES_A_PROCESS", 1)
    monkeypatch.setattr(stores, "cpu_count", lambda: 4)
    monkeypatch.setattr(stores, "verify_run", here := Mock(wraps=stores.verify_run))
    assert evstore.replay(bits_copy) == alone
    assert here.call_count == 1
    edit(bits_copy, "update log_admitted set reward = reward + 1 where run = 'last' and round = 5")
    reseal(bits_copy, "last")
    with pytest.raises(evstore.Difference, match=r"'last'.*admission\.reward"):
        evstore.replay(bits_copy)


def test_running_out_of_memory_is_not_called_damage(bits_store, cli, monkeypatch):
    monkeypatch.setattr(stretches, "_load", Mock(side_effect=MemoryError))
    assert "out of memory" in cli("replay", bits_store, status=2).stderr
