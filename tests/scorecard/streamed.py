"""The scenarios in some files that a gateway can play, with every request streamed, as coding agents send them."""

import yaml

from harness.corpus.load import load_corpus
from harness.documents.builder import read_document
from harness.replay.trials.fit import playable
from harness.targets.gateway.file import read_gateway
from tests.scorecard.card import LIVE
from tests.support import write


def streamed_corpus(files, gateway, folder):
    played = {one.id for one in playable(load_corpus(LIVE), read_gateway(gateway)).scenarios()}
    folder.mkdir()
    for path in files:
        document = read_document(path.read_bytes()).value
        streamed = (_streamed(one, played) for one in document["scenarios"])
        if scenarios := [one for one in streamed if one["apis"]]:
            write(folder, yaml.safe_dump(document | {"scenarios": scenarios}), path.name)
    return folder


def _streamed(scenario, played):
    for step in scenario["steps"]:
        step["stream"] = True
        step.get("expected", {}).pop("follows", None)  # A gateway takes no proposal.
    apis = [api for api in scenario["apis"] if f"{scenario['id']}@{api}" in played]
    return scenario | {"clients": ["identified"], "apis": apis}
