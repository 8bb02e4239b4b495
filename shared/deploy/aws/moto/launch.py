"""Serves moto on a free loopback port, prints its URL, and exits with its parent.

The patches keep moto right and quick while one table serves a whole suite.
"""

import copy
import functools
import logging
import os
import sys
from collections import defaultdict
from typing import Any

from moto.core import responses, utils
from moto.core.config import default_user_config
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import DynamoType
from moto.dynamodb.models.table import Table
from moto.moto_server import werkzeug_app
from moto.moto_server.threaded_moto_server import ThreadedMotoServer
from moto.stepfunctions.models import StateMachine
from moto.utilities import aws_headers

moto_transact = DynamoDBBackend.transact_write_items
moto_query = Table.query
Dispatcher = werkzeug_app.DomainDispatcherApplication
backend_for_host = functools.cache(Dispatcher.get_backend_for_host)
method_names = functools.cache(utils.method_names_from_class)


def itself(table: Table, _memo: object) -> Table:
    """Stands in for moto's copy of the whole table for each item of a transaction."""
    return table


def transact(backend: DynamoDBBackend, transact_items: list[dict[str, Any]]) -> None:
    """Undoes a cancelled transaction's puts, in the table and in its stream."""
    partitions = []
    for item in transact_items:
        table = backend.get_table(item["Put"]["TableName"])
        key = DynamoType(item["Put"]["Item"][table.hash_key_attr])
        partitions.append((table, key, copy.copy(table.items.get(key, {}))))
    shards = [t.stream_shard for t in backend.tables.values() if t.stream_shard]
    lengths = [len(shard.items) for shard in shards]
    try:
        moto_transact(backend, transact_items)
    except Exception:
        for table, key, before in partitions:
            table.items[key] = before
        for shard, length in zip(shards, lengths):
            del shard.items[length:]
        raise


def query(table: Table, hash_key: DynamoType | None, *args: Any, **kwargs: Any) -> Any:
    """Looks in one partition, where moto would look through the whole table."""
    partition = copy.copy(table)
    partition.items = defaultdict(dict, {hash_key: table.items.get(hash_key, {})})
    return moto_query(partition, hash_key, *args, **kwargs)


def alias(machine: StateMachine, _memo: object) -> StateMachine:
    """Stands in for a deep copy, which fails on the locks of earlier executions."""
    return copy.copy(machine)


def main() -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    for owner, name, patch in [
        (Table, "__deepcopy__", itself),
        (Table, "query", query),
        (DynamoDBBackend, "transact_write_items", transact),
        (StateMachine, "__deepcopy__", alias),
        # These take much of each call's time, and no test needs them done afresh.
        (Dispatcher, "get_backend_for_host", backend_for_host),
        (responses, "method_names_from_class", method_names),
        (responses, "gen_amzn_requestid_long", lambda *_: "request"),
        (aws_headers, "gen_amzn_requestid_long", lambda *_: "request"),
        (werkzeug_app, "DISABLE_GLOBAL_CORS", True),
    ]:
        setattr(owner, name, patch)
    default_user_config["stepfunctions"]["execute_state_machine"] = True
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    host, port = server.get_host_and_port()
    print(f"http://{host}:{port}", flush=True)
    sys.stdin.read()
    os._exit(0)  # executions that are still waiting would keep the process alive


if __name__ == "__main__":
    main()
