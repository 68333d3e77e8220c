"""Targets that are wrong on purpose, to show that the gate can fail."""

from msgspec.structs import replace

from harness.targets import PolicyTarget, Turn, TurnAnswer


class TakesProposals:
    """It has no policy at all. A subclass says what it honours."""

    def reset(self, setup):
        pass

    def handle(self, event):
        return TurnAnswer(model=event.proposal)

    def close(self):
        pass


class NeverSwitches(PolicyTarget):
    def handle(self, event):
        answer = super().handle(event)
        if not isinstance(event, Turn):
            return answer
        if not answer.previous_model:
            self.first = answer.model
        return replace(answer, model=self.first)


class AlwaysSwitches(PolicyTarget):
    def handle(self, event):
        answer = super().handle(event)
        return replace(answer, model=event.proposal) if isinstance(event, Turn) else answer


class DependsOnSetOrder(PolicyTarget):
    """Right in everything that the corpus asserts. Two hash seeds all but never order 64 strings alike."""

    def handle(self, event):
        answer = super().handle(event)
        if event.number == 0:
            return answer
        return replace(answer, rule=" ".join({f"rule-{number}" for number in range(64)}))


class Crashes(PolicyTarget):
    def handle(self, event):
        if event.number == 1:
            raise RuntimeError("lost the \x1b[31mconnection")
        return super().handle(event)


class Chatters(PolicyTarget):
    def handle(self, event):
        print("routing", event.number)
        return super().handle(event)
