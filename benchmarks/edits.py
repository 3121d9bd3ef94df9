"""Edits of the kind that learners make, each run on the recording alone and with the embedded model.

An edit replaces text in one cell, and the lesson then runs from the top to that cell. It is a dead end if a
cell fails or reports that there is no recorded reply. This does not judge the answers: `--show` prints them.
"""

import argparse
import sys
from pathlib import Path

from nbformat import NotebookNode

from course_cli import notebooks, running
from course_utils import CourseError, embedded, settings
from course_utils.errors import UNRECORDED

from .figures import print_machine, target

EDITS = [  # lesson, old text, new text
    ("00", "4817 times 2693", "52 times 19"),
    ("00", '"""Multiply two numbers."""', '"""Return the product of a and b."""'),
    ("00", "A box holds 144 pencils. How many pencils are in 37 boxes?", "12 곱하기 34는 얼마야?"),
    ("01", "22 divided by 7, to 4", "355 divided by 113, to 6"),
    ("01", "tools=[add, multiply, divide, round_number]", "tools=[add, divide]"),
    ("02", 'time_question = "What time is it in Tokyo?"', 'time_question = "What time is it in Paris?"'),
    ("02", "Share 96 sweets equally among 8 children. How many does each get?", "Tell me a short joke."),
    ("03", 'HumanMessage("What is 120 divided by 7?")', 'HumanMessage("What is 120 divided by 8?")'),
    ("03", "How much do 23 tickets cost?", "How much do 5 tickets cost?"),
    ("04", 'HumanMessage("What is 120 divided by 7?")', 'HumanMessage("What is 9 times 11?")'),
    ("04", "A box holds 24 eggs. How many eggs are in 17 boxes?", "What time is it in Cairo?"),
    ("05", "Search my notes: where is the workshop?", "Search my notes: when does the workshop start?"),
    ("05", "Search my notes: how much does parking cost?", "What is the square root of 1764?"),
    ("06", "and 9 spare chairs", "and 3 spare chairs"),
    ("06", "final answer in Korean", "final answer in Spanish"),
    ("06", "[find_item, get_office])", "[find_item, get_office, calculator])"),
    ("07", '["Tell me about the movie Inception."', '["Tell me about the movie Parasite."'),
    ("07", '["Tell me about the movie Inception."', '["Thank you, goodbye!"'),
    ("08", '    "When does Inception start?"', '    "Where is Alien showing?"'),
    ("08", '    "When does Inception start?"', '    "Inception은 몇 시에 시작해?"'),
    ("09", "When was the James Webb Space Telescope launched?", "How far away is the Moon?"),
    ("09", "How high is Mount Everest?", "What is the population of my home town, Gimpo?"),
    ("10", "What is the paper 1706.03762 about?", "What is the paper 2106.09685 about?"),
    ("10", "answer in two sentences from the results", "answer in one sentence from the results"),
    ("11", 'and what is the weather in Seoul?")', 'and what is the weather in Busan?")'),
    ("11", "What is the temperature in Tokyo and in London?", "Who is on the design team?"),
    ("12", 'sum_question = "What is 17 * 23?"', 'sum_question = "What is 19 * 21?"'),
    ("12", 'messages = ["What is 17 * 23?"', 'messages = ["Is it raining in London?"'),
    ("13", "And what is the weather in Tokyo?", "And in London?"),
    (
        "13",
        "forecaster = create_agent(model, ",
        'forecaster = create_agent(model, system_prompt="Be brief.", tools=',
    ),
    ("14", "What is the weather in New York?", "What is the weather in Paris?"),
    ("14", "What is the weather in New York?", "What is 12 plus 30?"),
    ("15", 'by_zero = "What is 10 divided by 0?"', 'by_zero = "What is 7 divided by 0?"'),
    ("15", '["Read the meter in the garage."', '["Read the meter in the attic."'),
    ("16", "that lunch is at noon.", "that lunch is at one."),
    ("17", "the average of 12, 7 and 23?", "the average of 4, 8 and 15?"),
    ("18", "My 3 kg parcel to Spain arrived broken. File a claim.", "How much is 1 kg to Peru?"),
    ("19", 'messages = ["How tall is the Eiffel Tower?"', 'messages = ["How high is Mount Everest?"'),
    ("20", "Refund the kettle that Mina Park ordered.", "Refund the lamp that Mina Park ordered."),
    ("20", '["Where is Tom Reed\'s chair now?"', '["Where is Mina Park\'s lamp now?"'),
    ("21", 'When will I get my money back?")', 'Can I pay by card?")'),
    ("22", "What are the opening hours of the Busan store?", "When does the Busan branch close?"),
    ("23", "Remember that my city is now Seoul.", "I have moved to Daegu."),
    ("24", "Is the lamp in stock?", "How much is the kettle?"),
    ("25", "What is the status of order A-9999?", "Was A-5902 delivered?"),
    ("26", "Refund order A-5902. It is late.", "What did I order?"),
]


def edited(path: Path, old: str, new: str) -> NotebookNode:
    """The lesson as far as the first code cell that holds `old`, with that text replaced."""
    notebook = notebooks.read(path)
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type == "code" and old in cell.source:
            cell.source = cell.source.replace(old, new, 1)
            del notebook.cells[index + 1 :]
            return notebook
    raise CourseError(f"No code cell of {path.stem} holds {old!r}. Update benchmarks/edits.py.")


def outcome(notebook: NotebookNode, folder: Path, model: str) -> tuple[bool, str]:
    """Was it a dead end, and what did the learner see?"""
    try:
        run = running.run(notebook, folder, running.RECORDED | {"COURSE_MODEL": model}, variations=False)
    except CourseError as error:
        return True, str(error)
    seen = running.text_of(run.notebook.cells[-1])
    return UNRECORDED in seen, seen


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.edits", description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers or names (default: all)")
    parser.add_argument("--show", action="store_true", help="print what each edited cell showed")
    options = parser.parse_args()
    ours = notebooks.of_the_course(notebooks.course_folder())
    paths = {path.stem[:2]: path for path in notebooks.find(options.lessons) if path in ours}
    settings.load()
    embedded.check("")
    print_machine()

    chosen = [(paths[lesson], old, new) for lesson, old, new in EDITS if lesson in paths]
    before = after = 0
    for path, old, new in chosen:
        notebook = edited(path, old, new)
        before += outcome(notebook, path.parent, "recorded")[0]
        stuck, seen = outcome(notebook, path.parent, "recorded+local")
        after += stuck
        print(f"{'DEAD END' if stuck else 'answered'} {path.stem[:2]} {new}", flush=True)
        if stuck or options.show:
            print(seen, end="\n\n", flush=True)
    print(f"On the recording alone, {before} of {len(chosen)} edits are dead ends.")
    return target(f"dead ends in {len(chosen)} edits under recorded+local", after, 0)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except CourseError as error:
        sys.exit(str(error))
