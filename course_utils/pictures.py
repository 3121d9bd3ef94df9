"""Graphs and diagrams, in one style. Graphviz draws them here, so nothing is fetched."""

import html
from collections.abc import Iterator
from typing import Any

from course_runtime.stderr import stderr_dropped

from .errors import CourseError, did_you_mean
from .language import tr
from .paths import SHIPPED, data_path, read_text

# The colours of show(), as (line, fill). Text lies on a fill of its own, so both themes work.
KINDS = {
    "user": ("#4285f4", "#ecf3fe"),
    "model": ("#34a853", "#ebf6ee"),
    "tool": ("#e69614", "#fdf4e8"),
    "stop": ("#e53935", "#fcebeb"),
    "plain": ("#808080", "#f2f2f2"),
}
NODE_KINDS = {"__start__": "plain", "__end__": "plain", "model": "model", "agent": "model", "tools": "tool"}
TEXT = {"fontname": "Helvetica,Arial,sans-serif", "fontcolor": "#202124"}


def of_graph(drawing: Any) -> dict[str, Any]:
    """A LangGraph graph, in each form that Jupyter can show. A dashed arrow is a conditional edge."""
    from pygraphviz import AGraph  # slow to import

    graph = AGraph(directed=True, strict=False)
    number = {name: n for n, name in enumerate(drawing.nodes)}
    for name, n in number.items():
        graph.add_node(n, label=_literal(name), kind=NODE_KINDS.get(name, "user"))
    for edge in drawing.edges:
        style, label = "dashed" if edge.conditional else "solid", "" if edge.data is None else str(edge.data)
        graph.add_edge(number[edge.source], number[edge.target], style=style, label=_literal(label))
    edges = [f"{e.source} {'..>' if e.conditional else '-->'} {e.target}" for e in drawing.edges]
    return _forms(graph, "\n".join(sorted(edges)))


def of_diagram(name: str) -> dict[str, Any]:
    """`data/diagrams/NAME.dot`, in the learner's language. The graph's `comment` describes it in words."""
    from pygraphviz import AGraph  # slow to import

    if not (path := data_path(f"diagrams/{name}.dot")).is_file():
        guess = did_you_mean(name, [file.stem for file in SHIPPED.glob("data/diagrams/*.dot")])
        raise CourseError("There is no file data/diagrams/{name}.dot.{guess}", name=name, guess=guess)
    try:
        graph = AGraph(string=read_text(path))
    except ValueError:
        raise CourseError("{path} is not a graph in Graphviz's DOT language.", path=path) from None
    for attributes in labelled(graph):
        attributes["label"] = tr(attributes["label"])
    return _forms(graph, tr(graph.graph_attr.get("comment") or name))


def labelled(graph: Any) -> list[Any]:
    """The attributes of each node, edge and cluster that has a label."""
    parts = [part.attr for part in [*graph.nodes(), *graph.edges(keys=False)]]
    parts += [cluster.graph_attr for cluster in _clusters(graph)]
    return [attributes for attributes in parts if attributes.get("label") not in (None, "", r"\N")]


def _clusters(graph: Any) -> Iterator[Any]:
    for inner in graph.subgraphs():
        if str(inner.name).startswith("cluster"):
            yield inner
        yield from _clusters(inner)


def _forms(graph: Any, words: str) -> dict[str, Any]:
    """In the SVG, the browser's fonts draw the text, so any script shows. The PNG is for other viewers."""
    for name, value in {"bgcolor": "transparent", "pad": 0.1, "nodesep": 0.4, "ranksep": 0.35}.items():
        graph.graph_attr[name] = graph.graph_attr.get(name) or value
    for node in graph.nodes():
        line, fill = KINDS.get(node.attr.get("kind"), KINDS["plain"])
        if node.attr.get("shape") != "point":
            node.attr.update(TEXT, fontsize=11, style="rounded,filled", color=line, fillcolor=fill)
            node.attr.update(shape=node.attr.get("shape") or "box", height=0.4, margin="0.15,0.07")
    for edge in graph.edges():
        edge.attr.update(TEXT, fontsize=10, color="#8a8a8a", arrowsize=0.7, label=_on_fill(edge.attr))
    for cluster in reversed(list(_clusters(graph))):  # inner ones first, or they would inherit the label
        style = cluster.graph_attr
        line, _ = KINDS.get(style.get("kind"), KINDS["plain"])
        style.update(TEXT, fontsize=10, style="rounded,filled", color=line, fillcolor=f"{line}14")
        style.update(label=_on_fill(style), labeljust="l")
    layout = graph.graph_attr.get("layout") or "dot"
    with stderr_dropped():  # Graphviz's font library warns about newer systems' font settings
        svg, png = (graph.draw(format=form, prog=layout) for form in ("svg", "png"))
    return {"text/plain": words, "image/svg+xml": svg[svg.index(b"<svg") :].decode(), "image/png": png}


def _literal(text: str) -> str:
    """Graphviz reads backslashes and entities in a label, and takes <...> for HTML."""
    return html.escape(text.replace("\\", "\\\\"))


def _on_fill(attributes: Any) -> str:
    if not (label := attributes.get("label")):
        return ""
    text = html.escape(html.unescape(label)).replace(r"\n", "<br/>")
    style = 'border="0" cellspacing="0" cellpadding="4" bgcolor="#f2f2f2"'
    return f"<<table {style}><tr><td>{text}</td></tr></table>>"
