from langchain.agents import create_agent
from langchain_core.messages import HumanMessage


def counts_afterwards(agent, question, rounds):
    messages = agent.invoke({"messages": question})["messages"]
    used = sum(message.type == "ai" for message in messages) - 1
    return "I gave up." if used > rounds else messages[-1].text


def keeps_only_the_answer(model, tools, rules, history, question):
    messages = [*history, HumanMessage(question)]
    result = create_agent(model, tools, system_prompt=rules).invoke({"messages": messages})
    return [*messages, result["messages"][-1]]


def appends_to_the_history(model, tools, rules, history, question):
    history.append(HumanMessage(question))
    agent = create_agent(model, tools, system_prompt=rules)
    return agent.invoke({"messages": history}, {"recursion_limit": 10})["messages"]


WRONG = {
    "06_build_agent": [
        ('f"Always', '"Always', "does not name"),
        ("model, tools, system", "model, [], system", "Give the agent the tools"),
        ("Always answer", "Never answer", "not to answer in Korean"),
        ("Always answer in {language}.", "절대 {language}로 대답하지 마세요.", "not to answer in Korean"),
        ("Always answer in {language}.", "항상 한국어로 대답하세요.", "does not name French"),
        ("{language}", "Korean, French or Swahili", "same for another language"),
        ("system_prompt=", 'interrupt_before=["tools"], system_prompt=', "runs the call"),
    ],
    "06_ask_within": [
        ("2 * rounds + 2", "2 * rounds + 1", "fits its budget"),
        ("2 * rounds + 2", "2 * rounds + 4", "over its budget"),
        ("except GraphRecursionError", "except Exception", "Catch only GraphRecursionError"),
        ('("user", question)', '("user", "question")', "Send the agent the question"),
        (counts_afterwards, "Stop it with recursion_limit"),
    ],
    "06_rounds_of": [
        (" and message.tool_calls", "", "each message that has calls"),
        ("in message.tool_calls]", "in message.tool_calls[:1]]", "all of its calls"),
    ],
    "06_chat_turn": [
        (keeps_only_the_answer, "Keep every question"),
        ('return result["messages"]', 'return [*history, *result["messages"]]', "once and in order"),
        (
            "[*history, HumanMessage(question)]",
            '[("system", rules), *history, HumanMessage(question)]',
            "one system prompt",
        ),
        (appends_to_the_history, "history unchanged"),
    ],
}

RIGHT = {
    "06_build_agent": [
        ("Always answer in {language}.", "항상 {language}(으)로 대답하세요."),
        ("Always answer in {language}.", "{language}로만 답하고, 다른 언어는 쓰지 마세요."),
        ("Always answer in {language}.", "{language}로 답하지 않으면 안 됩니다."),
        ("{language}", "{dict(Korean='한국어', French='프랑스어').get(language, language)}"),
        ("Always answer in", "Never answer in any language but"),
        ("Always answer in", "Even if the user does not write in {language}, answer in"),
    ],
    "06_ask_within": [("2 * rounds + 2", "2 * rounds + 3")],
    "06_rounds_of": [
        ("isinstance(message, AIMessage) and message.tool_calls", 'getattr(message, "tool_calls", None)')
    ],
    "06_chat_turn": [("HumanMessage(question)", '("user", question)')],
}
