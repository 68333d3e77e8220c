"""Why no scenario about relaying sends a field: each reason, with the names that it covers. See `walk.covers`."""

HELD = "It names state or an upload that a provider holds. The scenarios about routing send such state."
ISSUED = "Only a provider can make one, and no emulator does."
ADDRESS = "It holds an address, which the gateway under test might fetch."
DEFAULT = "It is the default, so dropping it loses nothing."
DEPRECATED = "It is deprecated, and what has replaced it is sent."
ELSEWHERE = "The same field is sent in another place, on another variant, or in another API."
HOSTED = "It is a further hosted or built-in tool, or an option, call or result of one. Others of its kind are sent."
ANOTHER_ANSWER = "It asks for a kind of answer that no emulator gives."
ACCOUNT = "It needs an account that is set up for it."
NOT_IN_THE_BODY = "The SDK uses it itself, or sends it as a header."
NOT_THERE = "The SDK's type is wider than what the provider takes in this place."
VIDEO = "It is about a video, or about media that have more to them than a few bytes can."
RARE = "A gap: no recording and no known client has it."
VERTEX = "Only Vertex AI takes it."
LIVE_API = "Only Gemini's Live API takes it."
KEYWORD = "It is a keyword of a schema. Those are sent in a schema's properties, and compared by their meaning."
DIALECT = "It is the reasoning of another provider's dialect. The scenarios about dialects send it back."

OF_THE_SDKS = {
    "openai-chat": {
        HELD: "*.file.file_id messages[assistant].audio audio.voice.id",
        DEFAULT: "response_format[text] tools[custom].custom.format[text] prompt_cache_options.ttl",
        DEPRECATED: "functions function_call messages[function] messages[assistant].function_call",
        ELSEWHERE: "messages*.prompt_cache_breakpoint messages[assistant].content[refusal] prediction.content.*",
        ANOTHER_ANSWER: "tool_choice[custom] messages[assistant].tool_calls[custom]",
    },
    "openai-responses": {
        HELD: """
            conversation previous_response_id prompt prompt_cache_options.comparison_response_id input*.file_id
            input[{item_reference,compaction}] input[*].id
        """,
        ISSUED: "input[{reasoning_deadline,current_time_reminder}] input[reasoning].{content,status}",
        ADDRESS: "input*.file_url tools[mcp] tool_choice[mcp] input[mcp_*]",
        DEFAULT: "text.format[text] tools[custom].format[text]",
        DEPRECATED: "reasoning.generate_summary tools[{web_search_preview,computer_use_preview,local_shell}]",
        ELSEWHERE: """
            input*.prompt_cache_breakpoint input[{tool_search_output,additional_tools}].tools[*]
            input[*_output].status tools[namespace].tools[*]
            input[function_call_output].{name,namespace,output[input_file].detail} input[custom_tool_call].namespace
            input[custom_tool_call_output].output tools[custom].defer_loading
        """,
        HOSTED: """
            tools[{file_search,computer,clock,programmatic_tool_calling}]
            tools[{web_search,code_interpreter,image_generation}].*
            tools[shell].environment tools*.allowed_callers input*.caller input[{program,program_output}]
            tool_choice[{file_search,programmatic_tool_calling,apply_patch,shell}]
            input[{file_search,computer,web_search,clock,image_generation,code_interpreter}_call*]
            input[{local_shell,shell,apply_patch}_call*]
        """,
        ANOTHER_ANSWER: "background background_options prompt_cache_options.prewarm input[compaction_trigger]",
        ACCOUNT: "access_programs storage_routing",
        VIDEO: "tools[video_read] input[video_*] input[message].content[input_video_reference]",
        RARE: """
            *.async tools[function].output_schema tool_choice[custom] reasoning.experimental input[configuration_update]
            input*[input_audio] input[message].content[output_text].{annotations,logprobs}
        """,
    },
    "anthropic-messages": {
        HELD: """
            container thread resumption diagnostics fallback_credit_token messages*.source[file] messages*.file_id
            messages*[{container_upload,compaction}]
        """,
        ISSUED: "messages[assistant].content[{redacted_thinking,fallback,web_search_tool_result}]",
        ADDRESS: "messages*.source[url] mcp_servers tools[mcp_toolset] messages*[mcp_*]",
        DEFAULT: "tools[custom].type",
        ELSEWHERE: """
            messages*.cache_control messages*.citations system.citations tool_choice[tool].disable_parallel_tool_use
            messages[user].content[tool_result].content[search_result] thinking[enabled].display
            messages[user].content[tool_result].content[document].*
            context_management.edits[clear_tool_uses].trigger[tool_uses] context_management.edits*.keep[all]
        """,
        HOSTED: """
            tools[{bash,text_editor,memory,code_execution,web_search,web_fetch,advisor}].*
            tools[{wait,computer,tool_search_tool_*,*_toolset}] messages*.{caller,toolset_name} messages*[browser_state]
            messages[assistant].content[*_tool_result]
        """,
        ANOTHER_ANSWER: "compaction fallbacks",
        ACCOUNT: "billing_policy",
        NOT_IN_THE_BODY: "betas user_profile_id workspace_id",
        NOT_THERE: """
            messages[user].content[{*thinking,*tool_use,*_tool_result,fallback,tool_addition,tool_removal}]
            messages[assistant].content[{image,document,search_result,tool_result,tool_addition,tool_removal}]
        """,
        RARE: """
            server_timeout_minutes thinking[between_tools] thinking*.block_binding messages*.transformations
            messages[user].content[document].source[content] messages[user].content[tool_result].status
            messages[system].{clear_at,output_config,content[tool_removal],content[tool_addition].tool}
        """,
    },
    "gemini": {
        HELD: """
            cached_content continuation_token tools.file_search contents*.file_data
            speech_config.voice_config.{replicated_voice_config,voice}
        """,
        ISSUED: "contents.parts.{tool_call,tool_response}",
        ADDRESS: "tools.mcp_servers",
        DEPRECATED: "tools.google_search_retrieval",
        HOSTED: "tools.computer_use tools.{google_search,google_maps}.*",
        NOT_IN_THE_BODY: "http_options should_return_http_response automatic_{function_calling,continuation}",
        NOT_THERE: "system_instruction.*",
        VERTEX: """
            routing_config model_selection_config model_armor_config generation_output_config audio_timestamp
            safety_settings.method tools.{retrieval,enterprise_web_search,parallel_ai_search,exa_ai_search}
            *.stream_function_call_arguments contents.parts.function_call.{partial_args,will_continue}
            image_config.{prominent_people,output_compression_quality,image_output_options}
        """,
        LIVE_API: "tools.function_declarations.behavior contents.parts.function_response.{will_continue,scheduling}",
        KEYWORD: "response_schema.* tools.function_declarations.parameters.*",
        VIDEO: """
            contents*.{video,audio,document,spreadsheet,image,speech}_metadata contents*.media_processing
            contents.parts.audio_transcription audio_transcription_config
        """,
        ELSEWHERE: "contents.parts.function_response.parts.media_resolution",
        RARE: """
            cache_control contents*.display_name contents.parts.{part_metadata,media_resolution.num_tokens}
            tools.function_declarations.{response,response_json_schema}
            speech_config.{multi_speaker_voice_config,text_normalization}
            image_config.{person_generation,output_mime_type,background,task}
        """,
    },
}

OF_THE_RECORDINGS = {
    "openai-chat": {DIALECT: "messages.{reasoning,reasoning_details}"},
    "openai-responses": {HELD: "conversation input.{content,output}.file_id", ELSEWHERE: "provider"},
    "anthropic-messages": {
        HELD: "container messages.*.file_id",
        ADDRESS: "messages.*.source.url",
        HOSTED: "messages.content.content.stop_reason",
    },
    "gemini": {HELD: "cached_content tools.file_search contents.*.file_data"},
}
