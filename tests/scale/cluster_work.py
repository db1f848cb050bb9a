"""Work for the cluster's tests, which its workers import."""

import os
import signal
from pathlib import Path

import psutil

from cvcl.errors import Error, log
from cvcl.files import whole


def obey(source: Path, output: Path) -> None:
    """Does what the file says, and writes the addresses on which the whole cluster listens."""
    order = source.read_text()
    if order == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if order == "fail":
        raise Error("It is bad.")
    if order == "warn":
        log.warning("It is odd.")
    parent = psutil.Process().parent()
    hosts = {
        connection.laddr.ip for process in (parent, psutil.Process())
        for connection in process.connections() if connection.status == psutil.CONN_LISTEN
    }
    with whole(output) as partial:
        partial.write_text(" ".join(hosts))
