"""Helpers that modules in trees rely on."""

from salt import import_on_use

__getattr__ = import_on_use(__name__)
