"""The settings that several APIs have, each under its own name."""

from harness.providers.parts import Api, Json

_CHAT: Api = "openai-chat"
_RESPONSES: Api = "openai-responses"
_MESSAGES: Api = "anthropic-messages"
_GEMINI: Api = "gemini"

_OF_OPENAI = (
    "store",
    "metadata",
    "service_tier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "prompt_cache_options.mode",
)
_SETTINGS: tuple[dict[Api, str], ...] = (
    {
        _CHAT: "temperature",
        _RESPONSES: "temperature",
        _MESSAGES: "temperature",
        _GEMINI: "generationConfig.temperature",
    },
    {_CHAT: "top_p", _RESPONSES: "top_p", _MESSAGES: "top_p", _GEMINI: "generationConfig.topP"},
    {_MESSAGES: "top_k", _GEMINI: "generationConfig.topK"},
    {
        _CHAT: "max_completion_tokens max_tokens",
        _RESPONSES: "max_output_tokens",
        _MESSAGES: "max_tokens",
        _GEMINI: "generationConfig.maxOutputTokens",
    },
    {_CHAT: "stop", _MESSAGES: "stop_sequences", _GEMINI: "generationConfig.stopSequences"},
    {_CHAT: "seed", _GEMINI: "generationConfig.seed"},
    {_CHAT: "presence_penalty", _GEMINI: "generationConfig.presencePenalty"},
    {_CHAT: "frequency_penalty", _GEMINI: "generationConfig.frequencyPenalty"},
    {_CHAT: "n", _GEMINI: "generationConfig.candidateCount"},
    {_CHAT: "logprobs", _GEMINI: "generationConfig.responseLogprobs"},
    {_CHAT: "top_logprobs", _RESPONSES: "top_logprobs", _GEMINI: "generationConfig.logprobs"},
    {_CHAT: "user safety_identifier", _RESPONSES: "user safety_identifier", _MESSAGES: "metadata.user_id"},
    {_CHAT: "reasoning_effort", _RESPONSES: "reasoning.effort"},
    {_CHAT: "verbosity", _RESPONSES: "text.verbosity"},
    *({_CHAT: name, _RESPONSES: name} for name in _OF_OPENAI),
)
"""A space stands between two names for one setting in one API."""
DOCUMENT_PATHS: dict[Api, tuple[str, ...]] = {
    _CHAT: ("content", "file", "file_data"),
    _RESPONSES: ("content", "file_data"),
    _MESSAGES: ("content", "source", "data"),
    _GEMINI: ("parts", "inlineData", "data"),
}
"""Where a user's message has the data of an inline document. Not every API takes one as a tool's result."""
_EXTENSIONS: dict[Api, tuple[str, ...]] = {_CHAT: ("reasoning", "thinking", "include_reasoning")}
"""Other providers have added these to the API, so a translator need not know them."""


def plain(path: tuple[str, ...]) -> tuple[str, ...]:
    """Makes a path the same in camel case and in snake case, since Gemini takes both."""
    return tuple(name.replace("_", "").lower() for name in path)


def equivalent_paths(api: Api, path: tuple[str, ...], other: Api) -> list[tuple[str, ...]]:
    """Where the other API has the setting that lies at this path. It is empty if the table has no such name."""
    for names in _SETTINGS:
        for known in _paths(names, api):
            if plain(path[: len(known)]) == plain(known):
                return [(*there, *path[len(known) :]) for there in _paths(names, other)]
    return []


def equivalent_values(path: tuple[str, ...], value: object, apis: tuple[Api, Api]) -> list[object]:
    """Messages takes a temperature of up to 1, and the others of up to 2, so a translator may scale it."""
    if path[-1] != "temperature" or not isinstance(value, int | float) or apis.count(_MESSAGES) != 1:
        return [value]
    return [value, value / 2, min(value, 1)] if apis[1] == _MESSAGES else [value, value * 2]


def has_header(name: str, api: Api, other: Api) -> bool:
    """Whether an answer's header means the same in both. OpenAI's and Anthropic's SDKs retry alike."""
    return api == other or (name in ("x-should-retry", "retry-after-ms") and _GEMINI not in (api, other))


def without_extensions(api: Api, settings: Json) -> Json:
    return {name: value for name, value in settings.items() if name not in _EXTENSIONS.get(api, ())}


def _paths(names: dict[Api, str], api: Api) -> list[tuple[str, ...]]:
    return [tuple(name.split(".")) for name in names.get(api, "").split()]
