# Two accounts with each of three providers. LiteLLM fits a request to its model, so this Claude takes every setting.
model_list:
  - model_name: gpt
    litellm_params: {model: openai/gpt-5, api_base: "http://127.0.0.1:9101/v1", api_key: east}
    model_info: {id: gpt-east}
  - model_name: gpt
    litellm_params: {model: openai/gpt-5, api_base: "http://127.0.0.1:9102/v1", api_key: west}
    model_info: {id: gpt-west}
  - model_name: claude
    litellm_params: {model: anthropic/claude-opus-4-6, api_base: "http://127.0.0.1:9101", api_key: east}
    model_info: {id: claude-east}
  - model_name: claude
    litellm_params: {model: anthropic/claude-opus-4-6, api_base: "http://127.0.0.1:9102", api_key: west}
    model_info: {id: claude-west}
  - model_name: gemini
    litellm_params: {model: gemini/gemini-3-pro-preview, api_base: "http://127.0.0.1:9101/v1beta", api_key: east}
    model_info: {id: gemini-east}
  - model_name: gemini
    litellm_params: {model: gemini/gemini-3-pro-preview, api_base: "http://127.0.0.1:9102/v1beta", api_key: west}
    model_info: {id: gemini-west}
general_settings:
  disable_model_info_refresh: true
