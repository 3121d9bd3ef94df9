"""A pytest plugin: nbval reaches its kernels through socket files, as `course_cli.running` does."""

import tempfile

import nbval.kernel
from jupyter_client.manager import KernelManager

from course_cli.running import private_address


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    nbval.kernel.KernelManager = lambda **given: KernelManager(**given, **private_address(folder.name))
