"""The fields of the four APIs that a scrubbed body keeps. Any other could hold anything, and is left out."""

import re


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _in_both_cases(text: str) -> frozenset[str]:
    """Gemini takes each name in snake case too."""
    return _names(text) | _names(re.sub("[A-Z]", r"_\g<0>", text).lower())


TEXT = _names("""
    add audio audio_url candidates choices citations compaction_blocks connector_text content contents definition
    document_url environment extra_body extra_content file fileData fileSearch file_data file_search function
    functionCall functionDeclarations functionResponse function_call function_declarations function_response functions
    generationConfig generation_config google image_url inlineData inline_data input input_audio input_image_mask
    input_schema instructions message messages output parameters parts prompt provider_specific_fields reasoning
    reasoning_content reasoning_details reasoning_items refusal replace result resumption skills source stop_details
    summary system systemInstruction system_instruction text thinking thinkingConfig thinking_blocks thinking_config
    thread toolCall toolResponse tool_call tool_calls tool_references tool_response tools url video_url
""")
"""These hold text, media or more fields. The scrubber looks into an object here, as in any field that it keeps."""
NAMES = _names("name server_name tool_name")
IDS = _names("""
    approval_request_id call_id comparison_response_id container container_id conversation file_id file_ids id
    previous_message_id previous_response_id skill_id tool_call_id tool_use_id tunnel_id vector_store_ids voice
""") | _in_both_cases("""
    apiKeySecret apiKeySecretVersion cachedContent credentialSecret dataStore datastore engine fileSearchStoreNames
    fileUri promptTemplateName ragCorpora ragCorpus ragFileIds responseTemplateName serviceAccount
""")
AROUND_IDS = _names("diagnostics prompt_cache_options tool_choice variables") | _in_both_cases("""
    apiAuth apiKeyConfig authConfig dataStoreSpecs externalApi googleMaps googleServiceAccountConfig httpBasicAuthConfig
    modelArmorConfig multiSpeakerVoiceConfig oauthConfig oidcConfig ragResources retrieval speakerVoiceConfigs
    speechConfig vertexAiSearch vertexRagStore voiceConfig
""")
"""An id of stored state stays even inside a field that is left out. On the path to it, these names are not replaced."""
SIGNATURES = _names("""
    continuationToken continuation_token data encrypted_content encrypted_index encrypted_stdout fallback_credit_token
    fingerprint signature thoughtSignature thought_signature thought_signatures token
""")
DATA = _names("args arguments response")
"""These hold the user's own JSON, in which even the keys are private. So does `input`, below the top of a body."""

WORDS = _names("""
    effort execution finishReason finish_reason format include media_type mimeType mime_type mode phase
    reasoning_effort role status stop_reason truncation type
""")
"""The APIs' own vocabulary, which stays."""
OF_A_TOOL = _names("""
    functionResponse function_response input_schema output parameters result toolResponse tool_response
""")
"""A tool may write anything in these, and in its result's `content`, under names that the APIs use too."""
KNOWN_WORDS = _names("""
    assistant developer function model system tool user
    calling cancelled completed failed generating in_progress incomplete interpreting queued running searching
    OBJECT object audio base64 browser_state computer_screenshot content document document_url encrypted_content file
    image image_url input_audio input_file input_image input_text input_video_reference output_text refusal
    search_result text tool_reference url video_url
    application/json application/pdf audio/mpeg audio/wav image/gif image/jpeg image/png image/webp text/plain video/mp4
""")
"""The only words that stay where a tool wrote them, or as a role or a status."""
SETTINGS = _names("""
    async budget_tokens includeThoughts include_thoughts is_error maxOutputTokens max_completion_tokens
    max_output_tokens max_tokens prefix store stream thought
""")
"""Numbers and booleans that stay."""

OF_A_RESPONSE = _names("""
    candidates choices container content continuationToken conversation id output stop_details type
""")
"""The fields of a response that stay. The rest is accounting, or repeats the request."""
