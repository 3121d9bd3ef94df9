from langchain_core.messages import AIMessage, HumanMessage, SystemMessage


def extends_the_old_history(history, turn, answer):
    history += [message for message in turn if message.type != "ai" or message.tool_calls]
    history.append(AIMessage(answer))
    starts = [place for place, message in enumerate(history) if message.type == "human"]
    return history[starts[-3:][0] :]


def shares_one_list(model, prompt):
    histories, start = {}, [SystemMessage(prompt)]

    def ask(conversation, message):
        history = histories.setdefault(conversation, start)
        history.append(HumanMessage(message))
        history.append(model.invoke(history[-5:]))
        return history[-1].text

    return ask


def saves_the_question_first(model, prompt):
    histories = {}

    def ask(conversation, message):
        history = histories.setdefault(conversation, [])
        history.append(HumanMessage(message))
        history.append(model.invoke([SystemMessage(prompt), *history[-5:]]))
        return history[-1].text

    return ask


WRONG = {
    "19_build_researcher": [
        ("ModelCallLimitMiddleware(run_limit=4),", "", "Limit the model calls"),
        ("ToolCallLimitMiddleware(run_limit=6),", "", "Count the tool runs"),
        ("system_prompt=prompt, ", "", "system prompt"),
        ('f"The tool failed with {type(error).__name__}."', "None", "ended the run"),
        ("{type(error).__name__}", "{error}", "may contain an API key"),
        ("run_limit=4", "thread_limit=4", "thread_limit"),
        ("run_limit=6", "thread_limit=6", "thread_limit"),
    ],
    "19_retrieved": [
        (' or message.status == "error"', "", "An error retrieved nothing"),
        ('message.text.split("\\n\\n")', "[message.text]", "every hit"),
        ("bare(paper[1])", "paper[1]", "Remove the version"),
        ("\\Z", "", "only mentions"),
        ("(arXiv:\\S+)", "(arXiv:[\\d.v]+)", "old arXiv id"),
        ('message.name == "web_search" and ', "", "Only the two search tools"),
    ],
    "19_verify": [
        ("if name in sources", "if name and any(name in s for s in sources)", "another page"),
        ('finding.model_copy(update={"source": source})', "finding", "form that is in sources"),
        ("bare(id)", "id", "any form"),
        ('finding.model_copy(update={"source": source})', "source", "must contain findings"),
        ("rejected.append(finding.source)", "rejected.append(spellings[-1])", "as its finding wrote it"),
    ],
    "19_remember": [
        ("without_thinking(work)", "turn", "unchecked draft"),
        ("starts[-3:][0] :", "-6:", "3 turns whole"),
        (extends_the_old_history, "unchanged"),
    ],
    "19_make_app": [
        ("strip_whitespace=True, ", "", "a message of spaces"),
        (", max_length=2000", "", "2001 characters"),
        ("conversation: str", 'conversation: str = "shared"', "no conversation"),
        ("except Exception", "except ConnectionError", "ValueError"),
        ("question.message", "question.text", "The model is not available"),
    ],
    "19_make_ask": [
        (shares_one_list, "this conversation's"),
        (saves_the_question_first, "complete turns"),
        ("[SystemMessage(prompt), *messages]", "[SystemMessage(prompt), *messages][-5:]", "Send the prompt"),
        ("reply][-4:]", "reply]", "last two"),
    ],
}

RIGHT = {
    "19_build_researcher": [
        ("run_limit=4", "run_limit=3"),
        ("run_limit=6", 'run_limit=5, exit_behavior="end"'),
    ],
    "19_retrieved": [("bare(paper[1])", 're.sub(r"v\\d+$", "", paper[1])')],
    "19_verify": [("finding.source.strip()", "finding.source")],
    "19_remember": [
        ("AIMessage(answer)", "AIMessage(content=answer, id='1')"),
        ("without_thinking(work)", "work"),
    ],
    "19_make_app": [
        ('HTTPException(503, "The model is not available. Try again.")', "HTTPException(status_code=503)")
    ],
    "19_make_ask": [("SystemMessage(prompt)", '("system", prompt)')],
}
