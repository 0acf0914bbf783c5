"""What the patches share."""

import functools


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
