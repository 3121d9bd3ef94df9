"""How the checks see the limits that an answer has set."""

from typing import Any

from langchain_core.outputs import ChatResult
from langchain_core.runnables import ensure_config
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel

from course_utils.exercises.checker import require
from course_utils.language import msg, tr
from course_utils.scripted import ScriptedModel

THREAD = {"configurable": {"thread_id": "check"}, "recursion_limit": 60}
EACH_RUN = msg("The limit must start again with each question. thread_limit is for a whole conversation.")


class LimitReader(ScriptedModel):
    """A scripted model that notes the recursion_limit of the run that asks it."""

    step_limit: int | None = None

    def _generate(self, *args: Any, **options: Any) -> ChatResult:
        self.step_limit = ensure_config().get("recursion_limit")
        return super()._generate(*args, **options)


def with_memory(agent: Any) -> Any:
    """A copy of the agent that saves its threads. Without that, thread_limit acts just like run_limit."""
    require(isinstance(agent, Pregel), tr("Return the agent that create_agent makes."))
    return agent.copy({"checkpointer": InMemorySaver()})
