"""Every real difference between Kubernetes manifests and a cluster, and nothing else.

The names in `__all__`, and `__version__`, are the whole public API. Every module of this package is private.
"""

from typing import TYPE_CHECKING

from kubedrift.version import __version__ as __version__

if TYPE_CHECKING:
    from kubedrift.api import diff
    from kubedrift.cluster.connection import Connection
    from kubedrift.errors import KubedriftError
    from kubedrift.objects import Source
    from kubedrift.results import Change, Kept, ObjectResult, Plan

__all__ = ["Change", "Connection", "Kept", "KubedriftError", "ObjectResult", "Plan", "Source", "diff"]

# The module that defines each public name. Names that are not listed are in `results`.
_MODULES = {"diff": "api", "Connection": "cluster.connection", "KubedriftError": "errors", "Source": "objects"}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Imports a public name on first use, so that a command loads only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'results')}"), name)

    def __dir__():
        """Lists the public names. By default, Python would list private modules and omit names not yet imported."""
        return [*__all__, "__version__"]


del TYPE_CHECKING
