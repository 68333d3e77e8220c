"""The pure decision: from a request and what is remembered to a model, and to what that model is sent."""
