"""One exception for each status of the C library."""


class Error(Exception):
    """What every error of the library derives from."""


class FileError(Error, OSError):
    """The system or the network refused."""


class FormatError(Error):
    """A file or a reply is damaged, or is not what it should be."""


class UnsupportedError(Error):
    """Well-formed, but beyond what Buckler implements."""


class InputError(Error, ValueError):
    """A text or a label cannot be used."""


class UsageError(Error, ValueError):
    """An option is wrong."""


class NotCachedError(Error):
    """Something has to be downloaded first."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""
