"""Mends how moto keeps security groups' rules."""

from moto.ec2.models.security_groups import SecurityGroupRule
from patching import wrap

HAS_PORTS = ("tcp", "udp", "icmp", "icmpv6", "1", "6", "17", "58")


@wrap(SecurityGroupRule, "__init__")
def of_any_protocol(
    original, self, backend, protocol, group_id, from_port, to_port, ip_range, group=None, prefix_list_id=None, **more
):
    """Other protocols have no ports, whatever the call gives [SDK IpPermission]. moto demands them."""
    portless = protocol and str(protocol).lower() not in HAS_PORTS
    ports = (-1, -1) if portless else (from_port, to_port)
    original(self, backend, protocol, group_id, *ports, ip_range, group, prefix_list_id, **more)
    if portless:
        self.from_port = self.to_port = None
    self.prefix_list_description = (prefix_list_id or {}).get("Description")


def description(self):
    """moto gives only that of an address range."""
    return self.ip_range.get("Description") or self.source_group.get("Description") or self.prefix_list_description


SecurityGroupRule.description = property(description)
