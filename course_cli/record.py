"""Run lessons against the live model, and rewrite their recordings and saved outputs."""

import re
import shutil
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from nbformat import NotebookNode
from tqdm import tqdm

from course_runtime.replies import recordings
from course_runtime.replies.recordings import Recording
from course_runtime.replies.sources import Record
from course_runtime.replies.vectors import RecordVectors
from course_runtime.server import Loopback, Served
from course_utils import embedded, session, settings
from course_utils.errors import CourseError
from course_utils.failures import explain
from course_utils.providers import clients, ollama_server
from course_utils.sample_rows import sample_routes

from . import modelfile, notebooks, running, setup_cell, translate


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="a number or a name (default: all)")
    parser.add_argument("--fresh", action="store_true", help="ask the model everything again")
    parser.add_argument("--show", action="store_true", help="print every output, Try-it variations too")


def run(args: Namespace) -> int:
    paths, blank = notebooks.find(args.lessons), blank_recording()
    for path in paths:
        lock = path.parent.parent / ".course" / "recording" / f"{path.stem}.lock"
        try:
            with FileLock(lock, blocking=False):
                result = record(path, blank, args.fresh)
        except Timeout:
            raise CourseError(f"Another `course record` is recording {path.stem}. Let it finish.") from None
        except CourseError as error:
            raise CourseError(f"{path.stem} was not recorded. {error}") from None
        for cell in [*result.notebook.cells, *result.variations] if args.show else []:
            if cell.get("outputs"):
                print(f"\n[{cell.execution_count}] {cell.source.splitlines()[0]}\n{running.text_of(cell)}")
        for line in result.report():
            print(f"  {line}")
    return 0


def blank_recording() -> Recording:
    """An empty recording that names the live model, once that is known to be usable."""
    provider, name = settings.model()
    if provider == "recorded":
        raise CourseError("This needs a live model. Set COURSE_MODEL, such as COURSE_MODEL=local.")
    blank = session.live_source(provider, name).about
    if provider == "local":
        embedded.check(name)
    else:
        clients.build(provider, name)
    if provider == "ollama":
        blank.capabilities = ollama_server.capabilities(name)
        blank.modelfile_sha256 = modelfile.served_digest(name)
    return blank


def set_for(notebook: NotebookNode, blank: Recording) -> str:
    """Each model has a set of its own. A notebook that names none joins one only for the reference model."""
    if blank.modelfile_sha256 == embedded.store().template_digest:
        return session.SET
    if blank.is_same_model(embedded.about(embedded.TUNED)):
        return f"{session.SET}-{embedded.TUNED}"
    if not setup_cell.set_of(notebook):
        return ""
    return re.sub(r"[^a-z0-9]+", "-", blank.model.lower()).strip("-")


def record(path: Path, blank: Recording, fresh: bool) -> running.Run:
    """Replies gather in a draft, which a later run resumes. The lesson's own files change only at the end."""
    before, notebook = path.read_bytes(), notebooks.read(path)
    if set_name := set_for(notebook, blank):
        notebook.metadata["course"] = {**notebook.metadata.get("course", {}), "recordings": set_name}
    setup_cell.stamp(notebook, path.stem)

    root = path.parent.parent
    final = root / "data" / recordings.file_name(path.stem, set_name)
    draft = root / ".course" / "recording" / path.stem / "draft.json"
    earlier = (recordings.read(file) for file in (draft, final) if file.exists() and not fresh)
    made_by = (blank.model, blank.modelfile_sha256)
    start = next((old for old in earlier if (old.model, old.modelfile_sha256) == made_by), blank)
    if start.adapter_sha256 != blank.adapter_sha256:
        kept_ones = [each for each in start.exchanges if not recordings.asks_for_tuned(each)]
        start = replace(start, exchanges=kept_ones, adapter_sha256=blank.adapter_sha256)
    start.save(draft)

    source = Record(start, draft, session.live_source(*settings.model()))
    vectors = RecordVectors(start, session.live_vectors)
    cells = sum(cell.cell_type == "code" for cell in notebook.cells)
    bar = tqdm(total=cells, desc=path.stem, unit="cell", leave=False, disable=None)
    with bar, Loopback(Served(source, start.time, vectors), sample_routes(), explain) as server:
        env = running.RECORDED | {"COURSE_MODEL": f"recorded:{server.model_url}"}
        result = running.run(notebook, path.parent, env, step=bar.update)
        for edition in translate.with_own_questions(path):
            other = running.run(edition, path.parent / setup_cell.language_of(edition), env)
            result.expected += other.expected
            result.variations += [*other.notebook.cells, *other.variations]
    # A cell may have caught the error, and its output would then be saved as a lesson.
    if failures := source.failures + vectors.failures:
        raise CourseError(explain(failures[-1]))
    if not path.exists() or path.read_bytes() != before:
        raise CourseError(
            "The notebook was changed during the run, and your changes are kept. Record it again, without "
            "--fresh: the replies so far will be reused."
        )

    vectors.added_to(source.finished()).save(final)
    notebooks.write(path, result.notebook)
    shutil.rmtree(draft.parent)
    kept, known = len(source.used), len(source.about.exchanges)
    print(f"{path.stem}: {kept} replies, {known - len(start.exchanges)} of them new; {known - kept} dropped")
    if vectors.used:
        print(f"{path.stem}: {len(vectors.used)} vectors")
    return result
