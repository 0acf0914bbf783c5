"""The checksum of an object that was uploaded in parts.

S3 gives the checksum of the parts' checksums, followed by "-" and the number of parts. By that ending the SDK knows
not to compare it with the whole body (its isChecksumWithPartNumber). moto leaves the ending out, so every download
of such an object would fail. floci-io/floci#3083 has real S3's replies.
"""

from moto.s3.models import FakeMultipart
from patching import wrap


@wrap(FakeMultipart, "complete")
def count_the_parts(complete, multipart, body):
    parts = list(body)
    value, etag, checksum = complete(multipart, iter(parts))
    return value, etag, checksum and f"{checksum}-{len(parts)}"
