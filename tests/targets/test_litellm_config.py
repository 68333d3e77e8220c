"""What can be said about a LiteLLM config without LiteLLM."""

from importlib.util import find_spec

import pytest

from tests.support import run, write

MODELS = "model_list: [{model_name: main}]\n"


def gate(config, folder):
    return run("--portable", folder, "--target", f"litellm:{config}")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (None, "1:1: cannot be read"),
        ("", "1:1: a LiteLLM config must be a mapping"),
        (b"\xff\x00", "1:1: not valid YAML"),
        ("model_list: [a\nb: c", "2:2: not valid YAML"),
        ("model_list: []", "1:13: model_list must be a list"),
        ("model_list:\n  - {model: x}", "2:5: a deployment needs a model_name"),
        (MODELS + "include: [more.yaml]", "2:10: include is not followed"),
        (MODELS + "router_settings: [a]", "2:18: router_settings must be a mapping"),
        (MODELS + "litellm_settings: {callbacks: [1]}", "2:31: callbacks must be"),
        (MODELS + "router_settings: {num_retries: os.environ/N}", "2:32: num_retries refers to the environment"),
        (MODELS + "router_settings: {fallbacks: [{main: [{api_base: x}]}]}", "2:30: fallbacks must list model groups"),
        (MODELS + "router_settings: {fallbacks: [{model: a, api_base: x}]}", "2:30: fallbacks must list model groups"),
    ],
)
def test_a_bad_config_is_bad_input(tmp_path, text, problem):
    config = tmp_path / "config.yaml" if text is None else write(tmp_path, text, "config.yaml")
    result, report = gate(config, tmp_path)
    assert (result.exit_code, report) == (2, None)
    assert result.stderr.startswith(f"{config}:{problem}")


@pytest.mark.skipif(find_spec("litellm") is not None, reason="LiteLLM is installed")
def test_without_litellm_the_target_says_what_to_install(tmp_path):
    result, report = gate(write(tmp_path, MODELS, "config.yaml"), tmp_path)
    assert (result.exit_code, report["passed"]) == (3, False)
    assert "LiteLLM is not installed: install routing-harness with its litellm extra" in result.stderr
    assert "Traceback" not in result.stderr
