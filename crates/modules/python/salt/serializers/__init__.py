"""Writing and reading data formats."""

from salt import import_on_use
from salt.exceptions import SaltException, SaltRenderError


class SerializationError(SaltException):
    pass


class DeserializationError(SaltRenderError):
    pass


__getattr__ = import_on_use(__name__)
