model_list:
  - model_name: agent
    litellm_params: {model: openai/gpt-5-mini, api_key: os.environ/OPENAI_API_KEY}
  - model_name: agent
    litellm_params: {model: openai/gpt-5, api_key: os.environ/OPENAI_API_KEY}
router_settings:
  optional_pre_call_checks: [responses_api_deployment_check, encrypted_content_affinity, session_affinity]
