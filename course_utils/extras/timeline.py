"""`show_timeline()`: OpenTelemetry spans drawn as bars in time, for lesson 25."""

import io
from collections.abc import Iterator, Sequence
from itertools import groupby

from matplotlib.figure import Figure
from opentelemetry.sdk.trace import ReadableSpan

from ..display import publish
from ..errors import CourseError, shorten
from ..language import tr

COLOURS = {"chat": "#2e8b4a", "execute_tool": "#d98a10"}
OTHER, FAILED = "#808080", "#d32f2f"
WIDTH, LINE = 3.6, 0.19  # inches, at 100 pixels each


def show_timeline(spans: Sequence[ReadableSpan]) -> None:
    """Draw finished spans, each below its parent. The plain-text form has no times, so it is repeatable."""
    if not isinstance(spans, Sequence) or not all(isinstance(s, ReadableSpan) and s.end_time for s in spans):
        raise CourseError("show_timeline takes finished spans, such as memory.get_finished_spans().")
    if not spans:
        publish({"text/plain": tr("There are no spans. A span is exported only when it has ended.")})
        return
    known = {span.context.span_id for span in spans}
    roots = [span for span in spans if not span.parent or span.parent.span_id not in known]
    rows = list(tree(roots, spans, 0))
    lines = [f"{'  ' * depth}{span.name}  {note(span)}".rstrip() for depth, span in rows]
    publish({"text/plain": "\n".join(lines), "image/png": picture(rows)})


def operation(span: ReadableSpan) -> str:
    return str((span.attributes or {}).get("gen_ai.operation.name", ""))


def tree(
    level: list[ReadableSpan], spans: Sequence[ReadableSpan], depth: int
) -> Iterator[tuple[int, ReadableSpan]]:
    """Each span and its depth, by start time. The tools of one round start in any order, so go by name."""
    for kind, group in groupby(sorted(level, key=lambda span: span.start_time or 0), operation):
        for span in sorted(group, key=lambda span: span.name) if kind == "execute_tool" else group:
            yield depth, span
            children = [each for each in spans if each.parent and each.parent.span_id == span.context.span_id]
            yield from tree(children, spans, depth + 1)


def note(span: ReadableSpan) -> str:
    """In English for everyone, because Matplotlib's own font has no Korean letters."""
    about, parts = span.attributes or {}, []
    read, written = (about.get(f"gen_ai.usage.{side}_tokens") for side in ("input", "output"))
    if read is not None and written is not None:
        parts.append(f"{read} tokens in, {written} out")
    if not span.status.is_ok:
        parts.append(f"ERROR {about.get('error.type', '')}".rstrip())
    return ", ".join(parts)


def picture(rows: list[tuple[int, ReadableSpan]]) -> bytes:
    """Each label stands above its bar, so the picture fits a phone. Its white background suits any theme."""
    first = min(span.start_time or 0 for _, span in rows)
    labels = [label(depth, span) for depth, span in rows]
    lines = sum(len(each) + 1 for each in labels)  # a bar is as high as a line of text
    height = 0.55 + LINE * lines
    figure = Figure(figsize=(WIDTH, height), facecolor="white")
    axes = figure.add_axes((0.03, 0.5 / height, 0.92, LINE * lines / height))
    place, y = axes.get_yaxis_transform(), 0
    for (_, span), texts in zip(rows, labels, strict=True):
        for text in texts:
            axes.text(0, y, text, transform=place, va="center", color="black", parse_math=False)
            y += 1
        start, end = (((time or 0) - first) / 1e6 for time in (span.start_time, span.end_time))
        colour = COLOURS.get(operation(span), OTHER) if span.status.is_ok else FAILED
        axes.barh(y - 0.15, end - start, left=start, height=0.6, color=colour, edgecolor=colour)
        y += 1
    axes.set(yticks=[], ylim=(lines - 0.5, -0.5), xlabel="milliseconds")
    axes.locator_params(axis="x", nbins=5)
    axes.spines[["top", "right", "left"]].set_visible(False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def label(depth: int, span: ReadableSpan) -> list[str]:
    """The span's name, and its note if it has one, each short enough for the picture's width."""
    return ["   " * depth + shorten(text, 36) for text in (span.name, note(span)) if text]
