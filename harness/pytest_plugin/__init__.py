"""`pytest --routing-corpus PATH`. Every pytest run imports this module, so it imports nothing until asked."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("routing-harness").addoption(
        "--routing-corpus", metavar="PATH", help="collect one test for each scenario of this corpus file or folder"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("routing_corpus") is not None:
        from harness.pytest_plugin.collection import CorpusPlugin

        config.pluginmanager.register(CorpusPlugin(config), "routing-corpus")
