"""A gateway endpoint's routes follow its list of route tables.

moto writes the routes only when the endpoint is made, and keeps a deleted table in the list. The endpoint's deletion
then fails on a route that is not there.
"""

from moto.ec2.models.route_tables import RouteBackend
from moto.ec2.models.vpcs import VPCEndPoint
from patching import wrap


@wrap(VPCEndPoint, "modify")
def move_the_routes(modify, endpoint, *args, **kwargs):
    before = set(endpoint.route_table_ids)
    modify(endpoint, *args, **kwargs)
    backend, service = endpoint.ec2_backend, endpoint.destination_prefix_list_id
    for table in set(endpoint.route_table_ids) - before:
        backend.create_route(table, None, gateway_id=endpoint.id, destination_prefix_list_id=service)
    for table in before - set(endpoint.route_table_ids):
        backend.delete_route(table, service)


@wrap(RouteBackend, "delete_route_table")
def leave_the_endpoints(delete, backend, route_table_id):
    delete(backend, route_table_id)
    for endpoint in backend.vpc_end_points.values():
        endpoint.route_table_ids = [table for table in endpoint.route_table_ids if table != route_table_id]
