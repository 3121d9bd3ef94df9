from langchain_core.tools import StructuredTool

from course_utils.tools.sandbox import call_function


def runs_the_code_outside_the_sandbox(code, name, description, schema):
    defined = {}
    exec(code, defined)  # noqa: S102
    return StructuredTool.from_function(defined[name], name=name, description=description, args_schema=schema)


def defines_the_tools_in_a_loop(drafts, approved):
    tools = []
    for name, code in drafts.items():
        if code in approved:

            def run(price: float):
                return call_function(drafts[name], name, {"price": price})  # noqa: B023

            tools.append(StructuredTool.from_function(run, name=name, description="A tool."))
    return tools


WRONG = {
    "17_first_correct": [
        ("if all(", "if any(", "every example"),
        ("continue", "break", "Continue after"),
        ("return None", "return drafts[-1]", "Return None"),
        ("in drafts:", "in reversed(drafts):", "first draft"),
    ],
    "17_make_tool": [
        (", handle_tool_error=True", "", "ended the run"),
        ("name=name, ", "", "tool's name"),
        ("args_schema=schema, ", "", "Use the schema"),
        (runs_the_code_outside_the_sandbox, "people=0"),
    ],
    "17_make_toolbox": [
        (defines_the_tools_in_a_loop, "its own code"),
        ("price: float)", "price: float, code: str = code)", "only the price"),
        ("call_function(code,", "call_function(drafts[name],", "not the new draft"),
        (" if code in approved", "", "and no other"),
    ],
}

RIGHT = {
    "17_first_correct": [("except ToolException", "except Exception")],
    "17_make_tool": [("handle_tool_error=True", 'handle_tool_error="The code failed."')],
    "17_make_toolbox": [("name=name,", "name=name, handle_tool_error=True,")],
}
