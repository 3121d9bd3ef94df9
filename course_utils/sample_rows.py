"""The files in `data/samples/`: their rows, and the sample services that answer from them."""

from collections.abc import Callable

from course_runtime.samples import routes
from course_runtime.samples.rows import Rows, parse_rows
from course_runtime.wire import Request, Response

from .errors import explained
from .language import for_model
from .paths import data_path, read_text


@explained()
def samples(name: str) -> Rows:
    """The rows of one sample file. A bad line is an error that names the file, the line and the cause."""
    path = data_path(f"samples/{name}.jsonl")
    return parse_rows(read_text(path), path)


def sample_routes() -> dict[str, Callable[[Request], Response]]:
    """The sample services. Their errors are in English, because a tool passes them to a model."""
    return routes(for_model()(samples))
