"""The fields of the four APIs that a scrubbed body keeps. Any other could hold anything, and is left out."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TEXT = _names("""
    audio candidates choices citations compaction_blocks content contents document_url environment extra_body
    extra_content file fileData fileSearch file_data file_search function functionCall functionDeclarations
    functionResponse function_call function_declarations function_response functions generationConfig
    generation_config google image_url inlineData inline_data input input_audio input_schema instructions message
    messages output parameters parts prompt provider_specific_fields reasoning reasoning_content reasoning_details
    reasoning_items refusal result resumption skills source summary system systemInstruction system_instruction text
    thinking thinkingConfig thinking_blocks thinking_config thread toolCall toolResponse tool_call tool_calls
    tool_references tool_response tools url video_url
""")
"""Text, media, or more fields. Whatever its kind, a field that holds an object is looked into."""
NAMES = _names("name server_name tool_name")
IDS = _names("""
    approval_request_id cachedContent cached_content call_id container container_id conversation fileSearchStoreNames
    fileUri file_id file_ids file_search_store_names file_uri id previous_message_id previous_response_id skill_id
    tool_call_id tool_use_id vector_store_ids
""")
SEALS = _names("""
    continuationToken continuation_token data encrypted_content encrypted_index encrypted_stdout fingerprint signature
    thoughtSignature thought_signature thought_signatures token
""")
DATA = _names("args arguments response")
"""JSON of the user's own, in which even the keys are private. So is `input`, below the top of a body."""

WORDS = _names("""
    effort execution finishReason finish_reason format include media_type mimeType mime_type phase reasoning_effort
    role status stop_reason type
""")
"""The APIs' own vocabulary, which stays."""
SETTINGS = _names("""
    async budget_tokens includeThoughts include_thoughts is_error maxOutputTokens max_completion_tokens
    max_output_tokens max_tokens prefix store stream thought
""")
"""Numbers and booleans that stay."""

OF_A_RESPONSE = _names("""
    candidates choices container content continuationToken conversation id output resumption type
""")
"""The rest of a response is accounting, or repeats the request."""
