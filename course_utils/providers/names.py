"""The providers that `init_chat_model` knows, and the variables in which each looks for its key."""

_AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION")
_PLAIN = (
    "anthropic baseten cohere deepseek fireworks groq langsmith litellm meta nvidia ollama openai "
    "openrouter together upstage xai"
)
PROVIDERS: dict[str, tuple[str, ...]] = {
    **{provider: (f"{provider.upper()}_API_KEY",) for provider in _PLAIN.split()},
    "anthropic_bedrock": _AWS,
    "azure_ai": ("AZURE_AI_CREDENTIAL", "AZURE_AI_ENDPOINT"),
    "azure_openai": ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "OPENAI_API_VERSION"),
    "bedrock": _AWS,
    "bedrock_converse": _AWS,
    "bedrock_mantle_anthropic": _AWS,
    "bedrock_mantle_openai": _AWS,
    "class": (),  # the course's own name for a classroom's OpenAI-compatible server
    "google_anthropic_vertex": ("GOOGLE_CLOUD_PROJECT",),
    "google_genai": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "google_vertexai": ("GOOGLE_CLOUD_PROJECT",),
    "huggingface": ("HF_TOKEN", "HUGGINGFACEHUB_API_TOKEN"),
    "ibm": ("WATSONX_API_KEY", "WATSONX_APIKEY", "WATSONX_URL"),
    "mistralai": ("MISTRAL_API_KEY",),
    "perplexity": ("PPLX_API_KEY", "PERPLEXITY_API_KEY"),
}
