"""Leaves the checks of a change batch to the endpoint's rule.

moto compares a change with the text of earlier changes, not with the zone, and so refuses some that AWS accepts.
"""

from moto.route53.models import ChangeList

ChangeList.has_insert_or_update = lambda self, record: True
ChangeList.__contains__ = lambda self, change: False
