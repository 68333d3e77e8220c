model_list:
  - model_name: agent
    litellm_params: {model: openai/gpt-5-mini, api_key: os.environ/OPENAI_API_KEY}
  - model_name: agent
    litellm_params: {model: openai/gpt-5, api_key: os.environ/OPENAI_API_KEY}
litellm_settings:
  callbacks: [protection.callback]
