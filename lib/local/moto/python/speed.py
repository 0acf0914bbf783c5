"""Spares moto work that it would repeat on every request. No answer changes."""

import copy
import functools
import gc
from types import SimpleNamespace

from moto import backends
from moto.core import responses
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import DynamoType
from moto.dynamodb.models.table import Table
from moto.s3.models import S3Backend
from patching import wrap

modules = tuple(backends.list_of_moto_modules())
backends.list_of_moto_modules = lambda: modules
responses.method_names_from_class = functools.cache(responses.method_names_from_class)

# Python would otherwise walk all of moto's records again and again, so that each call slowed as the account grew.
gc.set_threshold(100_000, 50, 1_000)


@wrap(S3Backend, "list_objects")
def look_only_under_the_prefix(list_objects, backend, bucket, prefix, *rest, **named):
    names = [name for name in list(dict.keys(bucket.keys)) if name.startswith(prefix or "")]
    view = SimpleNamespace(keys={name: bucket.keys[name] for name in names})
    return list_objects(backend, view, prefix, *rest, **named)


# To undo a transaction, moto copies each whole table for each item. Keeping the items that it names is enough.
Table.__deepcopy__ = lambda table, _memo: table


@wrap(DynamoDBBackend, "transact_write_items")
def undo_only_its_items(transact, backend, items):
    before = []
    for request in (next(iter(item.values())) for item in items):
        table = backend.tables.get(request.get("TableName"))
        key = request.get("Key") or request.get("Item") or {}
        if table and all(name in key for name in table.table_key_attrs):
            parts = [DynamoType(key[name]) for name in table.table_key_attrs]
            before.append((table, parts, copy.deepcopy(table.get_item(*parts))))
    try:
        return transact(backend, items)
    except Exception:
        for table, parts, item in before:
            holder = table.items[parts[0]] if len(parts) == 2 else table.items
            if item is None:
                holder.pop(parts[-1], None)
            else:
                holder[parts[-1]] = item
        raise
