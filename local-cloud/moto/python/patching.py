"""What the patches share."""

import functools
import http.client
import json
import os
import threading

# moto's backends take no locks, so two conditional writes could both win.
one_at_a_time = threading.Lock()


def post(path, body):
    """Asks the local cloud's bridges."""
    port = json.loads(os.environ["SLIPWAY_WORKFLOWS"])["bridgePort"]
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST", path, json.dumps(body).encode())
        return json.load(connection.getresponse())
    finally:
        connection.close()


def wrap(owner, name):
    """Replaces a method with the decorated function, whose first argument is the method that it replaces."""

    def decorate(replacement):
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(*args, **kwargs):
            return replacement(original, *args, **kwargs)

        setattr(owner, name, method)
        return replacement

    return decorate
