# yaml-language-server: $schema=../../../schemas/gateway.schema.json
# MLflow's gateway translates Chat Completions to Messages. The client's model is the name of an endpoint.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [openai-chat]
backends:
  east: {port: 9101}
start: ["{python}", sealed.py, "--proxy=http://127.0.0.1:9103",
        ../../../.venv-mlflow/bin/python, -m, mlflow, gateway, start, --config-path, mlflow-chat-to-messages.json,
        --host, 127.0.0.1, --port, "4000", --workers, "1"]
