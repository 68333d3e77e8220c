"""The table of blame. The first row that holds for an error decides, so what is specific comes before what is vague."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from harness.policy.wire.error_body import ErrorBody

Cause = Literal["safety", "request", "key", "account", "limit", "backend", "unknown"]
"""`safety` blames the request, and `key` the account. An `unknown` row only gives a status to an error in a 200."""

OUT_OF_RESOURCES = "insufficient_system_resource"
"""DeepSeek gives this as a finish reason."""


class Row(Struct, frozen=True):
    """It holds for an error with one of its statuses, if it has any, and one of its codes or words, if it has any."""

    cause: Cause
    source: str
    statuses: Sequence[int] = ()
    codes: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    """A `*` stands for a name."""
    should_retry: bool = False
    """Whether it needs the header `x-should-retry: true`."""
    outside: int | None = None
    """The status of such an error outside a stream."""

    def holds(self, error: ErrorBody, status: int | None, should_retry: bool = False) -> bool:
        if (self.statuses and status not in self.statuses) or (self.should_retry and not should_retry):
            return False
        return not (self.codes or self.words) or self._has_a_code_of(error) or self._has_words_of(error)

    def _has_a_code_of(self, error: ErrorBody) -> bool:
        codes = [code.lower() for code in self.codes]
        if self.cause == "safety" and any(re.search(rf"{code}\b", error.text) for code in codes):
            # A block must not go elsewhere, even in a wrapping that we cannot open.
            return True
        return any(code in error.labels for code in codes)

    def _has_words_of(self, error: ErrorBody) -> bool:
        patterns = [re.escape(words.lower()).replace(r"\*", r"\S{1,200}") for words in self.words]
        if self.cause in ("safety", "request"):
            return any(re.search(pattern, error.text) for pattern in patterns)
        # Later words may be quoted from the request, and one client must not get a backend blamed.
        return any(re.match(pattern, opening) for pattern in patterns for opening in error.openings)


_OPENAI = "openai 3.76.1, `ResponseError`"
_OPENAI_SESSIONS = "openai 3.76.1, `SessionTurnError`"
_OPENAI_RETRIES = "openai 3.76.1 and anthropic 2.25.0, `_should_retry`"
_ANTHROPIC = "anthropic 2.25.0, `ErrorType`"
_ANTHROPIC_DETAILS = "anthropic 2.25.0, `error_code`"
_CODEX = "openai/codex, `responses_error.rs`"
_LITELLM = "BerriAI/litellm, `exception_mapping_utils.py`"
_GEMINI = "ai.google.dev/gemini-api/docs/generate-content/api-errors"
_GEMINI_SUMMARY = "developersdigest.tech/errors/api/gemini-api, a summary of Google's pages"
_OPENROUTER = "openrouter.ai/docs/errors"
_BEDROCK = "Bedrock's API reference"
_UNCONFIRMED = "Not confirmed"

TABLE = (
    Row(
        "safety",
        _OPENAI,
        codes=("invalid_prompt", "bio_policy", "misalignment_policy_violation", "image_content_policy_violation"),
        outside=400,
    ),
    Row("safety", _CODEX, codes=("cyber_policy",), outside=400),
    Row(
        "safety",
        "vibrantlabsai/ragas#649",
        codes=("content_filter", "ResponsibleAIPolicyViolation"),
        words=("The response was filtered due to the prompt",),
        outside=400,
    ),
    Row(
        "safety",
        _LITELLM,
        codes=("content_policy_violation", "ContentPolicyViolationError"),
        words=("as a result of * safety system", "violating our usage policy"),
        outside=400,
    ),
    Row("safety", "anthropics/claude-code#6195", words=("blocked by content filtering policy",), outside=400),
    Row("safety", _OPENROUTER, words=("your input was flagged",), outside=403),
    Row("request", _CODEX, codes=("context_length_exceeded",), outside=400),
    Row("request", "anthropics/claude-code#7866", words=("prompt is too long",), outside=400),
    Row(
        "request",
        _LITELLM,
        words=(
            "maximum context length is",
            "exceed context limit",
            "is longer than the model's context length",
            "exceeds the available context size",
            "exceeds the maximum number of tokens allowed",
        ),
        outside=400,
    ),
    Row(
        "request",
        _OPENAI,
        codes=(
            *("invalid_image", "invalid_image_format", "invalid_base64_image", "invalid_image_url"),
            *("invalid_image_mode", "image_too_large", "image_too_small", "image_parse_error"),
            *("image_file_too_large", "unsupported_image_media_type", "empty_image_file"),
            *("failed_to_download_image", "image_file_not_found", "data_residency_mismatch"),
        ),
        outside=400,
    ),
    Row(
        "request",
        _ANTHROPIC_DETAILS,
        codes=(
            *("image_dimensions_too_large", "media_download_failed", "media_processing_failed"),
            *("document_text_limit_exceeded", "request_json_values_limit_exceeded"),
        ),
        outside=400,
    ),
    Row("request", "expectedparrot/edsl#1907", words=("is not in an ACTIVE state",), outside=400),
    Row("request", "console.groq.com/docs/errors", statuses=(413,)),
    Row("key", _OPENROUTER, statuses=(401,)),
    Row("key", _ANTHROPIC, codes=("authentication_error",), outside=401),
    Row("key", "spring-projects/spring-ai#997", codes=("invalid_api_key",), outside=401),
    Row(
        "key", _GEMINI_SUMMARY, codes=("API_KEY_INVALID",), words=("API key not valid", "API_KEY_INVALID"), outside=400
    ),
    Row("key", "openai/codex#1352", words=("Incorrect API key provided",), outside=400),
    Row(
        "account",
        "anthropics/claude-code#2127; a workspace's is in clients' tests",
        words=(
            "You have reached your specified API usage limits",
            "You have reached your specified * API usage limits",
        ),
        outside=400,
    ),
    Row("account", "anthropics/claude-code#4207", words=("Your credit balance is too low",), outside=400),
    Row("account", "anthropics/claude-code#9384", words=("This organization has been disabled",), outside=400),
    Row(
        "account",
        _ANTHROPIC_DETAILS,
        codes=(
            *("organization_on_hold", "claude_code_key_creator_not_member"),
            *("cmek_key_disabled", "cmek_key_network_blocked"),
        ),
        outside=400,
    ),
    Row(
        "account",
        _ANTHROPIC_DETAILS,
        codes=("enforced_spend_limit_reached", "contract_spend_limit_reached"),
        outside=429,
    ),
    Row("account", _ANTHROPIC, codes=("billing_error",), outside=402),
    Row(
        "account",
        _CODEX,
        codes=(
            *("insufficient_quota", "credit_balance_exhausted", "usage_not_included"),
            *("organization_spend_limit_exceeded", "project_spend_limit_exceeded"),
        ),
        outside=429,
    ),
    Row(
        "account",
        _OPENAI_SESSIONS,
        codes=("billing_not_active", "usage_limit_exceeded", "organization_usage_limit_exceeded"),
        outside=429,
    ),
    Row("account", "router-for-me/CLIProxyAPI#1666", codes=("usage_limit_reached",), outside=429),
    Row("account", _GEMINI, codes=("FAILED_PRECONDITION",), outside=400),
    Row("account", "home-assistant/core#120072", codes=("unsupported_country_region_territory",), outside=403),
    Row(
        "account",
        "aws-samples/generative-bi-using-rag#361",
        words=("Access to * models is not allowed from unsupported countries",),
        outside=400,
    ),
    Row("account", "Aider-AI/aider#604", words=("Project * does not have access to model",), outside=403),
    Row(
        "account",
        "repost.aws/knowledge-center/bedrock-invokemodel-api-error; google-gemini/gemini-cli#15251",
        words=("You don't have access to * model",),
        outside=403,
    ),
    Row("account", _OPENROUTER, statuses=(402,)),
    Row("limit", _CODEX, codes=("rate_limit_exceeded", "slow_down"), outside=429),
    Row("limit", _ANTHROPIC, codes=("rate_limit_error",), outside=429),
    Row("limit", _GEMINI, codes=("RESOURCE_EXHAUSTED",), outside=429),
    Row("limit", _GEMINI_SUMMARY, codes=("quota_exceeded",), outside=429),
    Row("limit", _BEDROCK, codes=("ThrottlingException",), outside=429),
    Row("limit", _BEDROCK, codes=("ServiceQuotaExceededException",), outside=400),
    Row("limit", _UNCONFIRMED, codes=("too_many_requests",), outside=429),
    Row("limit", _OPENAI_RETRIES, statuses=(429,)),
    Row("backend", _LITELLM, codes=("model_not_found",), outside=404),
    Row("backend", "chatboxai/chatbox#646", codes=("DeploymentNotFound",), outside=404),
    Row("backend", "langgenius/dify-official-plugins#1346", statuses=(404,), words=("model: *",)),
    Row("backend", "continuedev/continue#9939", statuses=(404,), words=("models/* is not found",)),
    Row("backend", "Wei-Shaw/sub2api#5165", words=("Selected model is at capacity",), outside=503),
    Row("backend", _CODEX, codes=("server_is_overloaded",), outside=503),
    Row("backend", _OPENAI_SESSIONS, codes=("server_overloaded", "flex_unavailable"), outside=503),
    Row("backend", _ANTHROPIC, codes=("overloaded_error",), outside=529),
    Row("backend", "The ds-api crate, a client of DeepSeek's", codes=(OUT_OF_RESOURCES,), outside=503),
    Row("backend", _OPENAI, codes=("vector_store_timeout",), outside=504),
    Row("backend", "console.groq.com/docs/flex-processing", statuses=(498,)),
    Row("backend", _BEDROCK, statuses=(424,)),
    Row("backend", _OPENAI_RETRIES, statuses=(408, 409)),
    Row("backend", _OPENAI_RETRIES, statuses=range(500, 1000)),
    Row("backend", _OPENAI_RETRIES, should_retry=True),
    Row("backend", "Our own rule: a redirect is never followed", statuses=range(300, 400)),
    Row("unknown", f"{_OPENAI}; {_ANTHROPIC}", codes=("server_error", "api_error"), outside=500),
    Row("unknown", _OPENAI_SESSIONS, codes=("internal_error",), outside=500),
    Row("unknown", _ANTHROPIC, codes=("timeout_error",), outside=504),
    Row("unknown", "google-gemini/gemini-cli#4443", codes=("UNAVAILABLE",), outside=503),
    Row("unknown", f"{_ANTHROPIC}; {_GEMINI}", codes=("permission_error", "PERMISSION_DENIED"), outside=403),
    Row("unknown", f"{_ANTHROPIC}; {_GEMINI}", codes=("not_found_error", "NOT_FOUND"), outside=404),
    Row("unknown", _UNCONFIRMED, codes=("UNAUTHENTICATED",), outside=401),
    Row("unknown", _UNCONFIRMED, codes=("request_too_large",), outside=413),
    Row("unknown", _UNCONFIRMED, codes=("INTERNAL",), outside=500),
    Row("unknown", _UNCONFIRMED, codes=("service_unavailable_error",), outside=503),
    Row("unknown", _UNCONFIRMED, codes=("BadRequestError", "bad_request"), outside=400),
    Row("unknown", f"{_ANTHROPIC}; {_GEMINI}", codes=("invalid_request_error", "INVALID_ARGUMENT"), outside=400),
)

LISTED_CODES = frozenset(code.lower() for row in TABLE for code in row.codes)
