"""The exceptions that modules raise to fail with a message and no traceback."""

from __future__ import annotations

from typing import Any


class SaltException(Exception):
    #: The kind of error that brine reports.
    brine_kind = "Failed"

    def __init__(self, message: object = "", info: Any = None) -> None:
        self.error = self.message = self.strerror = self.strerror_without_changes = str(message)
        self.info = info
        super().__init__(self.message if info is None else f"{self.message}: {info}")


class SaltInvocationError(SaltException, TypeError):
    brine_kind = "Usage"


class CommandExecutionError(SaltException):
    pass


class CommandNotFoundError(SaltException):
    pass


class AuthenticationError(SaltException):
    pass


class AuthorizationError(SaltException):
    pass


class FileLockError(SaltException):
    pass


class LoaderError(SaltException):
    pass


class MinionError(SaltException):
    pass


class NotImplemented(SaltException):
    pass


class PkgParseError(SaltException):
    pass


class SaltCacheError(SaltException):
    pass


class SaltClientError(SaltException):
    pass


class SaltCloudException(SaltException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltMasterError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


class SaltReqTimeoutError(SaltException):
    pass


class SaltRunnerError(SaltException):
    pass


class SaltSystemExit(SaltException):
    pass


class TemplateError(SaltException):
    pass


class TimedProcTimeoutError(SaltException):
    pass


class TimeoutError(SaltException):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


class SaltCloudConfigError(SaltCloudException):
    pass
