include: [default.yaml]
litellm_settings:
  callbacks: [protection.callback]
