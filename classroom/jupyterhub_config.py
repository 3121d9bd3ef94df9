"""JupyterHub for one classroom on one Linux server. docs/hub.md explains how to run it."""

import os
import sys
from pathlib import Path

from traitlets.config import Config

from course_cli.lab import config_folders
from course_utils import language

c: Config = get_config()  # type: ignore[name-defined]  # noqa: F821 (JupyterHub provides it)
programs = Path(sys.executable).parent
spoken = language.code(os.environ.get("COURSE_LANG", ""))
if spoken not in language.LANGUAGES:  # or else every learner's server would fail to start
    sys.exit(f"COURSE_LANG must be {' or '.join(language.LANGUAGES)}.")

# Passwords cross this connection, so it stays on loopback until you give it a certificate.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
c.ConfigurableHTTPProxy.command = [str(programs / "node"), str(programs / "configurable-http-proxy")]

# Learners log in with the name and password of a Linux account in this group.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {"learners"}

# This runs as the learner, never as root, at every start. The umask makes all that they save private.
START = "umask 077 && course lab --no-open ~/course && cd ~/course"
if spoken != "en":  # a folder from before the translation has it in a newer edition's subfolder
    FIRST = f"from course_cli import lab; top = lab.Path(); print(lab.first_lesson(top, top, '{spoken}'))"
    START += f' && export JUPYTERHUB_DEFAULT_URL="/lab/tree/$(python -P -c "{FIRST}")"'
c.Spawner.cmd = ["/bin/sh", "-c", START + ' && exec jupyterhub-singleuser "$@"', "start"]
c.Spawner.notebook_dir = "~/course"
c.Spawner.default_url = "/lab/tree/notebooks/00_setup.ipynb"

# Any account can listen to a kernel's TCP ports. Sockets in a private folder keep outputs private too.
c.Spawner.args = ["--KernelManager.transport=ipc"]
c.Spawner.environment = {
    "PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin",
    # The JupyterLab settings that `course lab` uses. Among other things, they let a learner open .env.
    "JUPYTER_CONFIG_PATH": os.pathsep.join(config_folders(spoken)),
    # A socket's path must fit in 107 bytes, and Jupyter's usual folder takes 30 of them.
    "JUPYTER_RUNTIME_DIR": lambda spawner: os.path.expanduser(f"~{spawner.user.name}/.kernels"),
}

# The room's language and model: whichever of these the hub is started with reach every learner.
c.Spawner.env_keep = ["LANG", "LC_ALL", "COURSE_LANG", "COURSE_MODEL", "OLLAMA_HOST", "OPENAI_BASE_URL"]
# No key does, except those that are meant for them: each opens the class's own server and nothing else.
c.Spawner.env_keep += ["COURSE_ENGINE_URL", "COURSE_ENGINE_API_KEY"]
c.Spawner.env_keep += ["COURSE_CLASS_URL", "COURSE_CLASS_API_KEY"]

# A whole class logs in within the same minute.
c.Spawner.http_timeout = 300
