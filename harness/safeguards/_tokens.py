"""The token estimate that needs no tokenizer."""


def estimate_tokens(text: str) -> int:
    return len(text) // 4
