"""The Colab path, in a Python 3.13 of its own with older packages and a stand-in for google.colab."""

import json
from types import SimpleNamespace

import pydantic
import pytest
import tiny_model
from delivery import ROOT, UV, build_wheel, copy_course, environment, other_python, program, run
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from mock_hub import hub_fixture  # noqa: F401
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from course_cli import notebooks, running, setup_cell
from course_runtime.engine import weights
from course_utils import embedded, language

pytestmark = pytest.mark.delivery

# The versions in googlecolab/backend-info, for Python 3.13.18 on Ubuntu 24.04.
JUPYTER = {
    "ipykernel": "6.17.1",
    "ipython": "7.34.0",
    "ipywidgets": "7.7.1",
    "jupyter-client": "7.4.9",
    "notebook": "6.5.7",
    "pyzmq": "27.0.2",
    "tornado": "6.6",
    "traitlets": "5.7.1",
}
# Imported before the first cell runs. The install replaces some, and pydantic's core is compiled.
LOADED = {
    "matplotlib": "3.10.0",
    "numpy": "2.1.3",
    "psutil": "5.9.5",
    "pydantic": "2.14.1",
    "requests": "2.32.4",
}
PRESENT = {"huggingface-hub": "1.33.0", "filelock": "4.2.4", "platformdirs": "4.13.6", "tqdm": "4.67.3"}
STAND_IN = """
import json, pathlib, types
from pydantic import BaseModel

def _get(name):
    return json.loads(pathlib.Path("secrets.json").read_bytes())[name]

userdata = types.SimpleNamespace(get=_get)
"""


def open_alone(python, folder, cells, **variables):
    """Run cells in a fresh kernel. Returns their output, and fails at an error."""

    class Colab(KernelSpecManager):
        def get_kernel_spec(self, kernel_name):
            start = (
                f"import google.colab, {', '.join(LOADED)}, ipykernel.kernelapp as k; k.launch_new_instance()"
            )
            return KernelSpec(argv=[str(python), "-c", start, "-f", "{connection_file}"], language="python")

    manager = AsyncKernelManager(kernel_spec_manager=Colab())
    client = NotebookClient(new_notebook(cells=cells), km=manager, timeout=3000, startup_timeout=600)
    env = environment(IPYTHONDIR=str(folder), PIP_ONLY_BINARY=":all:", **variables)
    done = client.execute(cwd=str(folder), env=env, cleanup_kc=True)
    return "\n".join(running.text_of(cell) for cell in done.cells if cell.cell_type == "code")


def cells_of(lesson):
    notebook = notebooks.read(ROOT / f"notebooks/{lesson}.ipynb")
    setup_cell.stamp(notebook, lesson)
    return notebook.cells


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """A runtime in which lesson 00 has been run once, from the top, after the wheel was uploaded."""
    folder = tmp_path_factory.mktemp("colab")
    python = program(folder / "venv", "python")
    run(*UV, "venv", "--seed", "--python", other_python("3.13"), folder / "venv")
    pins = [f"{name}=={version}" for name, version in (JUPYTER | LOADED | PRESENT).items()]
    run(*UV, "pip", "install", "--python", python, "--only-binary", ":all:", *pins)
    google = folder / "venv/lib/python3.13/site-packages/google"
    google.mkdir(exist_ok=True)
    (google / "colab.py").write_text(STAND_IN, encoding="utf-8")
    build_wheel(copy_course(folder / "source"), folder / "content")
    first, last = (new_code_cell("import pydantic; print('pydantic', pydantic.VERSION)") for _ in range(2))
    said = open_alone(python, folder / "content", [first, *cells_of("00_setup"), last])
    return SimpleNamespace(python=python, said=said)


def test_the_first_cell_installs_the_course_with_no_restart(colab):
    assert colab.said.startswith(f"pydantic {LOADED['pydantic']}\nInstalling the course")
    assert "recorded replies of" in colab.said
    assert colab.said.endswith(f"pydantic {pydantic.VERSION}")


def test_jupyter_the_kernel_and_ipywidgets_are_untouched(colab):
    listed = json.loads(run(*UV, "pip", "list", "--quiet", "--format=json", "--python", colab.python))
    installed = {package["name"]: package["version"] for package in listed}
    assert JUPYTER.items() <= installed.items() and "jupyterlab" not in installed


def test_settings_come_from_colabs_secrets(colab, tmp_path):
    (tmp_path / "secrets.json").write_bytes(b'{"COURSE_MODEL": "openai:some-model"}')
    cells = [cell for cell in cells_of("00_setup") if notebooks.notes(cell).get("setup")]
    said = open_alone(colab.python, tmp_path, cells)
    assert "openai:some-model, live (set in Colab's secrets)" in said and "Installing" not in said


def test_go_live_builds_a_model_and_asks_it(colab, hub, tmp_path):
    hub.pin(weights.ORIGINAL, tiny_model.published())
    tiny_model.replace_shipped_adapter(tmp_path)
    cells = [cell for cell in cells_of("00_setup") if notebooks.notes(cell).get("setup")]
    ask = "from course_runtime.engine import weights\n"
    ask += f"weights.ORIGINAL.files.update({weights.ORIGINAL.files})\n"
    ask += "from course_utils import embedded, get_model, go_live, show\n"
    ask += "embedded.input = lambda question: 'y'\ngo_live()\n"
    ask += "show(get_model(num_predict=3).invoke('Is this recorded?'))"
    variables = {"HF_ENDPOINT": hub.url, "COURSE_CACHE_DIR": str(embedded.store().cache)}
    assert "(live)" in open_alone(colab.python, tmp_path, [*cells, new_code_cell(ask)], **variables)


def test_a_korean_notebook_runs_alone_and_speaks_korean(colab, tmp_path):
    said = open_alone(colab.python, tmp_path, notebooks.read(ROOT / "notebooks/ko/00_setup.ipynb").cells)
    assert language.messages("ko")["Not attempted"] in said and "Not attempted" not in said


@pytest.mark.parametrize("lesson", ["13_memory_and_chat", "14_mcp"])
def test_the_lessons_with_widgets_and_scripts_run_alone(colab, tmp_path, lesson):
    said = open_alone(colab.python, tmp_path, cells_of(lesson))
    assert "recorded replies of" in said and "There is no recorded reply" not in said
