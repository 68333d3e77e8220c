"""`pytest --routing-corpus PATH`. Every pytest run imports this module, so it imports nothing until asked."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("routing-harness")
    group.addoption(
        "--routing-corpus", metavar="PATH", help="collect one test for each scenario of this corpus file or folder"
    )
    group.addoption("--routing-target", metavar="TARGET", help="the router to replay it through; default: policy")
    group.addoption("--routing-timeout", metavar="SECONDS", type=float, help="how long it may take over one step")
    group.addoption("--routing-known-failures", metavar="FILE", help="steps and causes that must fail for now")


def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> None:
    """`--target` is a name that other plugins use too, so it is ours only beside `--routing-corpus`."""
    if {"--routing-corpus", "--target"} <= {argument.partition("=")[0] for argument in args}:
        taken = any("--target" in option.names() for group in parser._groups for option in group.options)
        if not taken:
            parser.getgroup("routing-harness").addoption("--target", dest="routing_target", help="as --routing-target")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("routing_corpus") is not None:
        from harness.pytest_plugin.collection import CorpusPlugin

        config.pluginmanager.register(CorpusPlugin(config), "routing-corpus")
