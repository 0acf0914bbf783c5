"""KMS takes a key's ARN wherever it takes its id. moto does not when a key's state changes."""

from moto.kms.models import KmsBackend
from patching import wrap


def by_id_or_arn(original, self, key_id, *rest):
    return original(self, self.get_key_id(key_id), *rest)


for method in ("disable_key", "enable_key", "schedule_key_deletion", "cancel_key_deletion"):
    wrap(KmsBackend, method)(by_id_or_arn)
