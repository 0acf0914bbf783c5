"""Mends how moto keeps EC2's records: filters, addresses, interfaces, launch templates and images."""

import copy
import fnmatch
import random

from moto.ec2 import utils
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.models import amis
from moto.ec2.models.elastic_network_interfaces import NetworkInterfaceBackend
from moto.ec2.models.instances import Instance
from moto.ec2.models.launch_templates import LaunchTemplateBackend
from moto.ec2.models.subnets import Subnet
from moto.ec2.models.tags import TagBackend
from moto.ec2.responses.amis import AmisResponse
from moto.ec2.responses.launch_templates import LaunchTemplates
from patching import wrap


@wrap(TagBackend, "describe_tags")
def tags_by_id(original, self, filters=None):
    """moto reads every tag of the account for each resource that it lists, which is quadratic."""
    ids = filters["resource-id"] if filters and list(filters) == ["resource-id"] else []
    if len(ids) != 1 or "*" in ids[0]:
        return original(self, filters)
    kind = utils.EC2_PREFIX_TO_RESOURCE.get(utils.get_prefix(ids[0]), "")
    tags = self.tags.get(ids[0], {})
    return [{"resource_id": ids[0], "key": key, "value": value, "resource_type": kind} for key, value in tags.items()]


@wrap(utils, "is_filter_matching")
def any_value_matches(original, resource, name, patterns):
    """A filter's values are alternatives [SDK Filter]. moto compares two lists as sets."""
    values = resource.get_filter_value(name) if isinstance(patterns, list) and len(patterns) > 1 else None
    if not isinstance(values, list):
        return original(resource, name, patterns)
    return any(fnmatch.fnmatchcase(str(value), pattern) for value in values for pattern in patterns)


def free_address(subnet, instance=None):
    """AWS keeps a subnet's first four addresses and its last, and gives none twice [SDK CreateSubnet]."""
    taken = {eni.private_ip_address for eni in subnet.ec2_backend.enis.values() if eni.subnet.id == subnet.id}
    usable = range(4, subnet.cidr.num_addresses - 1)
    for offset in random.sample(usable, min(len(usable), len(taken) + 1)):
        if str(subnet.cidr[offset]) not in taken:
            return str(subnet.cidr[offset])
    raise EC2ClientError("InsufficientFreeAddressesInSubnet", f"There are not enough free addresses in {subnet.id}.")


Subnet.get_available_subnet_ip = free_address


@wrap(NetworkInterfaceBackend, "create_network_interface")
def with_free_address(original, self, subnet, private_ip_address, private_ip_addresses=None, *args, **kwargs):
    if not private_ip_address and not private_ip_addresses:
        private_ip_address = free_address(self.get_subnet(subnet) if isinstance(subnet, str) else subnet)
    return original(self, subnet, private_ip_address, private_ip_addresses, *args, **kwargs)


@wrap(NetworkInterfaceBackend, "delete_network_interface")
def freeing_its_addresses(original, self, eni_id):
    for address in self.addresses:
        if address.eni and address.eni.id == eni_id:
            self.disassociate_address(address=address.public_ip)
    original(self, eni_id)


@wrap(Instance, "prep_nics")
def placed_by_its_interface(original, self, nic_spec, **kwargs):
    """An instance is where its primary interface is, and has that one's security groups."""
    self.nics = {}
    original(self, nic_spec, **kwargs)
    for spec in nic_spec or [{"DeviceIndex": 0}]:
        if not spec.get("NetworkInterfaceId") and "DeleteOnTermination" not in spec:
            self.nics[int(spec["DeviceIndex"])].delete_on_termination = True
    primary = self.nics[0]
    self._subnet_id = primary.subnet.id
    self._placement.zone = primary.subnet.availability_zone
    self.security_groups = self.security_groups or list(primary._group_set)


@wrap(Instance, "terminate")
def freeing_its_interfaces(original, self):
    if self.state == "terminated":
        return self._state
    previous = original(self)
    kept = {index: copy.copy(nic) for index, nic in self.nics.items()}
    for nic in list(self.nics.values()):
        self.detach_eni(nic)
    # moto cannot describe an instance without interfaces.
    self.nics = kept
    return previous


@wrap(LaunchTemplateBackend, "create_launch_template")
def without_its_own_tags(original, self, name, description, data, tag_spec):
    """moto copies the template's own tags into what it launches."""
    launched = [spec for spec in data.pop("TagSpecifications", []) if spec["ResourceType"] != "launch-template"]
    if launched:
        data["TagSpecifications"] = launched
    return original(self, name, description, data, tag_spec)


@wrap(LaunchTemplateBackend, "describe_launch_templates")
def listing_only_known_ids(original, self, template_names=None, template_ids=None, filters=None):
    for template_id in template_ids or []:
        self.get_launch_template(template_id)
    templates = list(original(self, template_names, template_ids, filters))
    for template in templates:
        template.tags = template.get_tags()  # moto would answer with the tags that it was made with.
    return templates


@wrap(LaunchTemplateBackend, "delete_launch_template")
def deleting_only_a_known_id(original, self, name, tid):
    if tid:
        self.get_launch_template(tid)
    return original(self, name, tid)


@wrap(LaunchTemplates, "create_launch_template_version")
def inheriting_from_source(original, self):
    """A version has what its source has, unless it says otherwise [SDK CreateLaunchTemplateVersion]."""
    result = original(self)
    source = self._get_param("SourceVersion")
    if source:
        created = result.result["LaunchTemplateVersion"]
        template = self.ec2_backend.get_launch_template(created["LaunchTemplateId"])
        number = {"$Latest": created["VersionNumber"] - 1, "$Default": template.default_version_number}.get(source, source)
        for name, value in template.get_version(number).data.items():
            created["LaunchTemplateData"].setdefault(name, value)
    return result


@wrap(AmisResponse, "register_image")
def keep_what_was_registered(original, self):
    result = original(self)
    image = self.ec2_backend.amis[result.result["ImageId"]]
    image.architecture = self._get_param("Architecture", "i386")
    image.root_device_name = self._get_param("RootDeviceName", image.root_device_name)
    return result


# Stand-ins, whose ids the rule for Ubuntu's image parameters gives out.
for release in ("24.04", "26.04"):
    for suffix, architecture in (("0", "x86_64"), ("1", "arm64")):
        amis.AMIS.append(
            {
                "ami_id": "ami-" + (release.replace(".", "") + suffix).zfill(17),
                "name": f"modelled/ubuntu-{release}-{architecture}",
                "description": f"A stand-in for Ubuntu {release} in the local cloud",
                "architecture": architecture,
                "owner_id": "099720109477",
                "public": True,
                "state": "available",
                "root_device_name": "/dev/sda1",
                "root_device_type": "ebs",
                "virtualization_type": "hvm",
            }
        )


@wrap(Instance, "add_block_device")
def launch_with_provisioned_iops(original, self, *args, **named):
    """moto drops a launch's IOPS, and then refuses an io1 or io2 volume for having none. The IOPS stay unrecorded."""
    volume_type = named.get("volume_type")
    if volume_type not in ("io1", "io2"):
        return original(self, *args, **named)
    original(self, *args, **{**named, "volume_type": "gp2"})
    self.ec2_backend.get_volume(self.block_device_mapping[args[1]].volume_id).volume_type = volume_type
