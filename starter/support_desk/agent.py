"""The support desk: its prompt, its tools, and what the tools work with."""

from agent_desk import Agent
from agent_desk.documents import Documents
from agent_desk.models import embedding_model
from agent_desk.rest import shared_client
from agent_desk.settings import read

from . import demo_shop
from .settings import Settings
from .shop import Shop
from .tools import TOOLS, Context

PROMPT = (
    "You are the support desk of a shop. Use the tools to answer the customer, and never guess. "
    "Answer in one or two sentences."
)


def build_agent(settings: Settings | None = None, shop: Shop | None = None) -> Agent:
    settings = settings or read(Settings)
    shop = shop or open_shop(settings)
    documents = Documents(settings.documents, embedding_model(settings))
    return Agent(
        title="Support desk",
        prompt=PROMPT,
        tools=TOOLS,
        context=lambda user: Context(user, shop, documents),
    )


def open_shop(settings: Settings) -> Shop:
    if settings.shop_url:
        return Shop(shared_client(str(settings.shop_url)))
    if not settings.demo or settings.workers > 1:
        raise ValueError("Set DESK_SHOP_URL, or try the sample shop with --demo and one worker.")
    return Shop(demo_shop.client_of(demo_shop.create_shop()))
