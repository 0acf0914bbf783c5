"""Custom resources, which moto only creates, and only with Docker. A stack's call waits for each answer."""

import json
import uuid

from moto.cloudformation import parsing
from moto.cloudformation.custom_model import CustomModel
from moto.cloudformation.exceptions import ValidationError
from patching import one_at_a_time, post, wrap


def as_text(value):
    """CloudFormation hands a provider every number and boolean as text."""
    if isinstance(value, dict):
        return {key: as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_text(each) for each in value]
    return value if isinstance(value, str) else json.dumps(value)


def ask(resource, request_type, properties, **more):
    event = {
        **resource.identity,
        "RequestType": request_type,
        "RequestId": str(uuid.uuid4()),
        "ServiceToken": properties["ServiceToken"],
        "ResourceProperties": as_text(properties),
        **more,
    }
    # The provider calls AWS before it answers.
    one_at_a_time.release()
    try:
        return post("/custom-resource", event)
    finally:
        one_at_a_time.acquire()


def failure(resource, answer):
    return ValidationError(message=f"{resource.logical_id} failed: {answer['Reason']}")


def take(resource, answer, properties):
    resource.resource_name, resource.properties = answer["PhysicalResourceId"], properties
    resource.set_data(answer.get("Data") or {})


def remove(resource, physical_id, properties):
    answer = ask(resource, "Delete", properties, PhysicalResourceId=physical_id)
    if answer["Status"] != "SUCCESS":
        raise failure(resource, answer)


def create(name, template, account_id, region_name, LogicalId, StackId, ResourceType):
    resource = CustomModel(region_name, "", LogicalId, name)
    resource.identity = {"StackId": StackId, "LogicalResourceId": LogicalId, "ResourceType": ResourceType}
    answer = ask(resource, "Create", template["Properties"])
    if answer["Status"] != "SUCCESS":
        # Of a rollback, only the failed resource's own part is done.
        if template.get("DeletionPolicy") != "Retain":
            remove(resource, answer["PhysicalResourceId"], template["Properties"])
        raise failure(resource, answer)
    take(resource, answer, template["Properties"])
    return resource


def update(original_resource, cloudformation_json, **_):
    resource, template = original_resource, cloudformation_json
    old_id, old, new = resource.resource_name, resource.properties, template["Properties"]
    if new == old:
        return resource
    # moto tries a failed update again at once, which CloudFormation does not.
    if new != getattr(resource, "refused", (None,))[0]:
        answer = ask(resource, "Update", new, PhysicalResourceId=old_id, OldResourceProperties=as_text(old))
        if answer["Status"] == "SUCCESS":
            take(resource, answer, new)
            if resource.resource_name != old_id and template.get("UpdateReplacePolicy") != "Retain":
                remove(resource, old_id, old)
            return resource
        resource.refused = (new, answer)
        back = ask(resource, "Update", old, PhysicalResourceId=old_id, OldResourceProperties=as_text(new))
        if back["Status"] != "SUCCESS":
            answer["Reason"] += f" The rollback failed too: {back['Reason']}"
    raise failure(resource, resource.refused[1])


CustomModel.create_from_cloudformation_json = staticmethod(create)
CustomModel.update_from_cloudformation_json = staticmethod(update)
CustomModel.delete = lambda *_: None


def remove_departing(resources, staying):
    """Before all else, while their providers are still there."""
    for name, resource in list(resources._parsed_resources.items()):
        if not isinstance(resource, CustomModel):
            continue
        resource.refused = (None,)
        policy = resources._resource_json_map.get(name, {}).get("DeletionPolicy", "Delete")
        if name not in staying and policy == "Delete":
            remove(resource, resource.resource_name, resource.properties)
        if name not in staying:
            del resources._parsed_resources[name]


@wrap(parsing.ResourceMap, "delete")
def delete_custom_resources_first(original, self):
    remove_departing(self, {})
    original(self)


@wrap(parsing.ResourceMap, "update")
def update_custom_resources(original, self, template, *rest, **named):
    remove_departing(self, template["Resources"])
    before = self._resource_json_map
    try:
        original(self, template, *rest, **named)
    except ValidationError:
        self._resource_json_map = before
        raise
