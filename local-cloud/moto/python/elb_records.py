"""Mends how moto keeps load balancers' records."""

from moto.elbv2.exceptions import LoadBalancerNotFoundError, TargetGroupNotFoundError
from moto.elbv2.models import ELBv2Backend, FakeTargetGroup
from patching import wrap


@wrap(ELBv2Backend, "create_load_balancer")
def with_its_type_in_the_arn(original, self, *args, **kwargs):
    """IAM policies tell the types apart by the ARN, and moto writes `app` for all."""
    balancer = original(self, *args, **kwargs)
    balancer.scheme = balancer.scheme or "internet-facing"  # The default [SDK CreateLoadBalancer].
    if balancer.type == "network":
        old, balancer.arn = balancer.arn, balancer.arn.replace(":loadbalancer/app/", ":loadbalancer/net/")
        self.load_balancers[balancer.arn] = self.load_balancers.pop(old)
        self.tagging_service.tags[balancer.arn] = self.tagging_service.tags.pop(old, {})
        # Defaults that moto leaves out [SDK LoadBalancerAttribute].
        balancer.attrs["dns_record.client_routing_policy"] = "any_availability_zone"
        balancer.attrs["zonal_shift.config.enabled"] = "false"
    return balancer


@wrap(ELBv2Backend, "delete_load_balancer")
def leaving_its_target_groups(original, self, arn):
    original(self, arn)
    for group in self.target_groups.values():
        group.load_balancer_arns = [each for each in group.load_balancer_arns if each != arn]


@wrap(ELBv2Backend, "delete_listener")
def freeing_its_target_groups(original, self, listener_arn):
    listener = original(self, listener_arn)
    for action in listener.default_actions:
        for arn in self._get_target_group_arns_from(action_data=action.data) if action.type == "forward" else []:
            users = self.target_groups[arn].load_balancer_arns
            if listener.load_balancer_arn in users:
                users.remove(listener.load_balancer_arn)
    return listener


@wrap(ELBv2Backend, "describe_tags")
def only_of_what_exists(original, self, resource_arns):
    """One missing resource fails the whole call [SDK DescribeTags]."""
    for arn in resource_arns:
        if ":loadbalancer/" in arn and arn not in self.load_balancers:
            raise LoadBalancerNotFoundError()
        if ":targetgroup/" in arn and arn not in self.target_groups:
            raise TargetGroupNotFoundError()
    return original(self, resource_arns)


@wrap(FakeTargetGroup, "deregister")
def ignoring_absent_targets(original, self, targets):
    """Deregistering a target that is not there succeeds [SDK DeregisterTargets]."""
    original(self, [target for target in targets if target["Id"] in self.targets])
