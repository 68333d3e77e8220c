from harness.litellm import Protection

callback = Protection()
