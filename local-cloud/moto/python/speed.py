"""Spares moto work that it would repeat on every request. No answer changes."""

import copy
import functools
import gc
from types import SimpleNamespace

import flask
import xmltodict
from moto import backends
from moto.core import responses
from moto.core.serialize import XFormedAttributePicker
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import DynamoType
from moto.dynamodb.models.table import Table
from moto.dynamodb.models.utilities import bytesize
from moto.iam import models as iam
from moto.moto_server.werkzeug_app import DomainDispatcherApplication
from moto.s3.models import S3Backend
from patching import wrap

modules = tuple(backends.list_of_moto_modules())
backends.list_of_moto_modules = lambda: modules
responses.method_names_from_class = functools.cache(responses.method_names_from_class)
DomainDispatcherApplication.get_backend_for_host = functools.cache(DomainDispatcherApplication.get_backend_for_host)
xmltodict._validate_name = functools.cache(xmltodict._validate_name)
# No view is a coroutine, and there is one account.
flask.Flask.ensure_sync = lambda _app, view: view
iam.get_account_id_from = lambda _access_key: iam.DEFAULT_ACCOUNT_ID

# Python would otherwise walk all of moto's records again and again, so that each call slowed as the account grew.
gc.set_threshold(100_000, 50, 1_000)


@wrap(S3Backend, "list_objects")
def look_only_under_the_prefix(list_objects, backend, bucket, prefix, *rest, **named):
    names = [name for name in list(dict.keys(bucket.keys)) if name.startswith(prefix or "")]
    view = SimpleNamespace(keys={name: bucket.keys[name] for name in names})
    return list_objects(backend, view, prefix, *rest, **named)


@wrap(XFormedAttributePicker, "get_possible_keys")
def spell_each_field_once(spellings, picker, context):
    """The names under which a field of an answer is looked for depend only on the field and the record's class."""
    known = vars(context.shape).setdefault("spellings", {})
    field = (type(context.obj), context.key, getattr(context.shape, "parent", None))
    if field not in known:
        known[field] = list(dict.fromkeys(spellings(picker, context)))
    return known[field]


# moto copies all that is under a value at each level of an item that it measures or prints. These walk it once.
@wrap(DynamoType, "size")
def size(original, node):
    if node.type == "M":
        return sum([bytesize(key) + each.size() for key, each in node.value.items()])
    return bytesize(node.value) if node.type == "S" else original(node)


@wrap(DynamoType, "to_regular_json")
def printed(original, node):
    if node.type == "M":
        return {"M": {key: printed(original, each) for key, each in node.value.items()}}
    if node.type == "L":
        return {"L": [printed(original, each) for each in node.value]}
    return {node.type: node.value} if node.type in ("S", "N") else original(node)


def copied(node, _memo=None):
    twin = DynamoType.__new__(DynamoType)
    twin.type = node.type
    if node.type == "M":
        twin.value = {key: copied(each) for key, each in node.value.items()}
    elif node.type == "L":
        twin.value = [copied(each) for each in node.value]
    else:
        twin.value = list(node.value) if node.type in ("SS", "NS", "BS") else node.value
    return twin


DynamoType.__deepcopy__ = copied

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
