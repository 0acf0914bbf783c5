"""Adds the IAM calls that moto lacks or breaks on."""

from moto.core.responses import EmptyResult
from moto.iam.exceptions import NoSuchEntity
from moto.iam.models import IAMBackend
from moto.iam.responses import IamResponse
from patching import wrap


def add_client_id(self):
    """Adding an id that is there already succeeds [SDK AddClientIDToOpenIDConnectProvider]."""
    provider = self.backend.get_open_id_connect_provider(self._get_param("OpenIDConnectProviderArn"))
    if self._get_param("ClientID") not in provider.client_id_list:
        provider.client_id_list.append(self._get_param("ClientID"))
    return EmptyResult()


IamResponse.add_client_id_to_open_id_connect_provider = add_client_id


@wrap(IAMBackend, "remove_role_from_instance_profile")
def only_if_it_is_there(original, self, profile_name, role_name):
    if self.get_role(role_name) not in self.get_instance_profile(profile_name).roles:
        raise NoSuchEntity(f"The role {role_name} is not in the instance profile {profile_name}.")
    original(self, profile_name, role_name)
