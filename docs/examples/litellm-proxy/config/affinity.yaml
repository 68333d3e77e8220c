include: [default.yaml]
router_settings:
  optional_pre_call_checks: [responses_api_deployment_check, encrypted_content_affinity, session_affinity]
