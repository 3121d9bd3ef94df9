"""Common mistakes in a lesson's own cells, in a real kernel."""

import re

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

pytestmark = pytest.mark.slow

START = """
import signal
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from course_utils import ScriptedModel, call, setup

setup("00_setup", quiet=True)
result = ToolMessage("4", tool_call_id="1")

def graph(*path_map):
    builder = StateGraph(MessagesState).add_node("act", lambda state: {})
    return builder.add_conditional_edges(START, lambda state: "tools", *path_map).compile()

@tool
def wait():
    "Wait for the user to press Interrupt."
    signal.raise_signal(signal.SIGINT)
"""
DOCSTRING = '''@tool(parse_docstring=True)
def add(a: int):
    """Add.
    Args:
        a: A number.
    """
'''
SLIPS = {
    "ScriptedModel(['Hi']).invoke(['Hi', [result]])": "messages.extend(results)",
    "ScriptedModel(['Hi']).invoke(['Hi', [result, result]])": "messages.extend(results)",
    "ScriptedModel(['Hi']).invoke(['Hi', (1 / 0 for _ in [result])])": "messages.extend(results)",
    "graph().invoke({'messages': ['Hi', [result] * 3]})": "messages.extend(results)",
    "graph({'tool': 'act'}).invoke({'messages': []})": "returned 'tools', but its path map has only ['tool']",
    "await graph(['act']).ainvoke({'messages': []})": "returned 'tools', but its path map has only ['act']",
    "graph({'tools': 'akt'})": "leads to 'akt', but the nodes are ['act']",
    DOCSTRING: "then a blank line",
    "create_agent(ScriptedModel([call('wait'), 'Hi']), [wait]).invoke({'messages': 'Hi'})": "was stopped",
}
OTHERS = [
    "{}['tools']",
    "raise ValueError('Found invalid Google-Style docstring.')",
    "ScriptedModel(['Hi']).invoke([['boss', 'Hi']])",
    "StateGraph(MessagesState).add_node('act', print).add_edge(START, 'akt').compile()",
    "StateGraph(dict).add_conditional_edges(START, lambda state: state['x']).compile().invoke({})",
]
WHOLE = ["graph({'tools': 'akt'})", "%tb"]


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """The error that each cell shows."""
    cells = [new_code_cell(code) for code in [START, *SLIPS, *OTHERS, *WHOLE]]
    client = NotebookClient(new_notebook(cells=cells), allow_errors=True)
    client.execute(cwd=tmp_path_factory.mktemp("slips"))
    return {
        cell.source: re.sub(r"\x1b\[[\d;]*m", "", "\n".join(output.traceback))
        for cell in cells
        for output in cell.outputs
        if output.output_type == "error"
    }


@pytest.mark.parametrize("code", SLIPS)
def test_a_slip_is_shown_with_its_error_its_fix_and_its_line(code, shown):
    assert re.match(r"\w+(Error|Interrupt)", shown[code])
    assert SLIPS[code] in shown[code] and "\nAt line " in shown[code]
    assert len(shown[code].splitlines()) <= 6


@pytest.mark.parametrize("code", [*OTHERS, "%tb"])
def test_any_other_error_keeps_its_traceback_and_so_does_a_slip_on_request(code, shown):
    assert "Traceback (most recent call last)" in shown[code]
