"""Video analysis with OpenCL: the `cvcl` command, and calls for numpy arrays and videos."""

from .errors import Error

__all__ = ["Error"]
