"""Fills in what moto's CloudFormation leaves out of the resources that the stack and the bridges read."""

import copy
import json

import yaml
from moto.apigateway.models import RestAPI
from moto.awslambda.models import LambdaFunction
from moto.cloudformation import parsing
from moto.core.common_models import CloudFormationModel
from moto.events.models import Rule
from moto.iam.models import ManagedPolicy, Role, iam_backends
from moto.kms.models import Key
from moto.ssm.models import Document
from moto.ec2.models.subnets import SubnetBackend
from patching import wrap


def after_creating(model):
    """Calls the decorated function with each resource that a stack creates, and with its properties."""

    def decorate(complete):
        original = model.create_from_cloudformation_json

        def create(name, resource, *rest, **named):
            created = original(name, resource, *rest, **named)
            complete(created, resource["Properties"])
            return created

        model.create_from_cloudformation_json = staticmethod(create)

    return decorate


@after_creating(RestAPI)
def keep_binary_types(api, properties):
    api.binaryMediaTypes = properties.get("BinaryMediaTypes", [])


@after_creating(Document)
def keep_content_as_text(document, properties):
    if not isinstance(document.content, str):
        document.content = json.dumps(document.content)


@after_creating(Key)
def keep_policy_as_text(key, properties):
    key.policy = json.dumps(properties["KeyPolicy"])


@after_creating(Role)
def keep_inline_policies_as_text(role, properties):
    for policy in properties.get("Policies", []):
        role.put_policy(policy["PolicyName"], json.dumps(policy["PolicyDocument"]))


class Alarm(CloudFormationModel):
    """Only an ARN, for the dashboard to name. No alarm is evaluated."""

    __module__ = "moto.cloudwatch"  # moto files a model under the service that its module names.
    cloudformation_type = staticmethod(lambda: "AWS::CloudWatch::Alarm")
    cloudformation_name_type = staticmethod(lambda: "AlarmName")

    @classmethod
    def create_from_cloudformation_json(cls, name, _, account_id, region_name, **__):
        alarm = cls()
        alarm.physical_resource_id = name
        alarm.get_cfn_attribute = lambda _: f"arn:aws:cloudwatch:{region_name}:{account_id}:alarm:{name}"
        return alarm


@wrap(parsing.ResourceMap, "delete")
def retain_except_on_create(original, self):
    for resource in self._resource_json_map.values():
        if resource.get("DeletionPolicy") == "RetainExceptOnCreate":
            resource["DeletionPolicy"] = "Retain"
    original(self)


@wrap(parsing, "parse_and_update_resource")
def keep_what_cannot_be_updated(original, logical_id, resource, resources, **named):
    """moto would forget such a resource, and then fail on every reference to it."""
    return original(logical_id, resource, resources, **named) or resources[logical_id]


@wrap(parsing.ResourceMap, "_delete_resource")
def delete_managed_policies(original, self, resource, resource_json):
    if not isinstance(resource, ManagedPolicy):
        return original(self, resource, resource_json)
    iam = iam_backends[resource.account_id]["aws"]
    for role in iam.roles.values():
        role.managed_policies.pop(resource.arn, None)
    iam.managed_policies.pop(resource.arn, None)


@wrap(yaml, "load")
def read_json_quickly(original, stream, *rest, **named):
    """moto reads every template as YAML, which takes seconds for ours."""
    try:
        return json.loads(stream)
    except (TypeError, ValueError):
        return original(stream, *rest, **named)


@wrap(LambdaFunction, "get_code")
def say_where_the_zip_is(original, self):
    answer = original(self)
    if "S3Key" in self.code:
        answer["Code"]["Location"] = f"s3://{self.code['S3Bucket']}/{self.code['S3Key']}"
    return answer


@wrap(Rule, "send_to_targets")
def leave_some_targets_to_the_bridges(original, self, *rest, **named):
    rule = copy.copy(self)
    rule.targets = [target for target in self.targets if target["Arn"].split(":")[2] in ("events", "logs", "sqs")]
    original(rule, *rest, **named)


# moto would look for Docker. The bridges run the functions.
LambdaFunction.invoke = lambda *_, **__: ""


@wrap(SubnetBackend, "create_subnet_association")
def associate_the_table(original, self, route_table_id, subnet_id):
    """moto keeps a stack's association where DescribeRouteTables does not look."""
    self.associate_route_table(route_table_id, subnet_id=subnet_id)
    return original(self, route_table_id, subnet_id)
