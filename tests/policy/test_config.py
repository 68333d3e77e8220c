"""Settings are checked when they are built, and the error names the field."""

import itertools
import math
import pickle
import sys
from functools import partial

import pytest

from harness.policy import Config, Experience, MemoryStore, Model, PolicyError, Prices, ProgressGate, Tuning

Gate = partial(ProgressGate, calibration_id="pilot@1")
NOT_AMOUNTS = [math.nan, math.inf, -0.01, "1", True]
NOT_COUNTS = [-1, 1.5, math.nan, "1", True]

REFUSED = [
    (Tuning, "switch_margin", NOT_AMOUNTS),
    (Tuning, "stability_weight", NOT_AMOUNTS),
    (Tuning, "idle_timeout_seconds", NOT_AMOUNTS),
    (Tuning, "min_turns_before_switch", NOT_COUNTS),
    (Tuning, "unknown_owner", ["Reject", None]),
    (Prices, "prompt", NOT_AMOUNTS),
    (Prices, "cached_input", NOT_AMOUNTS),
    (Prices, "cache_write", NOT_AMOUNTS),
    (Model, "quality", [math.nan, -math.inf, "high"]),
    (Experience, "good_fit", NOT_COUNTS),
    (Experience, "underpowered", NOT_COUNTS),
    (Experience, "failed", NOT_COUNTS),
    (Gate, "calibration_id", ["", "pilot", "pilot@", "@1", "a@b@c", "my pilot@1", "pilot@1\n"]),
    (Gate, "mode", ["apply"]),
    (Gate, "window_size", [0, 257]),
    (Gate, "window_ttl_seconds", [0.5, 86401, math.nan]),
    (Gate, "min_window_outcomes", [-1, 9]),
    (Gate, "min_consecutive_regressions", [-1, 9]),
    (Gate, "min_consecutive_recoveries", [-1, 3]),
    (Gate, "cooldown_seconds", NOT_AMOUNTS),
    (Gate, "max_switches_per_window", [-1, 257]),
    (Config, "scope", ["agent", None]),
    (Config, "models", [["small"], {"small": 0.2}, {"small": {"qualty": 0.2}}]),
    (Config, "tuning", [None, {"switch_margin": math.inf}]),
    (MemoryStore, "capacity", [0, -1]),
]


@pytest.mark.parametrize(("build", "field", "values"), REFUSED, ids=[field for _, field, _ in REFUSED])
def test_a_bad_setting_is_refused_by_name(build, field, values):
    for value in values:
        with pytest.raises(PolicyError, match=f"^{field}: ") as raised:
            build(**{field: value})
        assert raised.value.field == field


@pytest.mark.parametrize(("size", "ttl", "count"), [(1, 1, 0), (256, 86400, 256)])
def test_the_ends_of_the_gates_ranges_are_valid(size, ttl, count):
    settings = {
        "window_size": size,
        "window_ttl_seconds": ttl,
        "min_window_outcomes": count,
        "min_consecutive_regressions": count,
        "min_consecutive_recoveries": count,
        "max_switches_per_window": count,
    }
    gate = Gate(**settings)
    assert {field: getattr(gate, field) for field in settings} == settings


def test_plain_mappings_become_settings():
    config = Config(models={"small": {"prices": {"prompt": 3}}}, tuning={"switch_margin": 0})
    assert config == Config(models={"small": Model(prices=Prices(prompt=3))}, tuning=Tuning(switch_margin=0))


def test_a_config_does_not_follow_the_callers_mapping():
    models = {"small": Model(quality=0.2)}
    config = Config(models=models)
    models.clear()
    assert config.model("small").quality == 0.2


def test_an_error_can_cross_a_process_boundary():
    error = pickle.loads(pickle.dumps(PolicyError("scope", "is unknown")))
    assert isinstance(error, ValueError)
    assert (error.field, str(error)) == ("scope", "scope: is unknown")


def test_an_interrupt_is_never_lost_while_settings_are_checked():
    """Python runs a signal's handler as a function starts, so each start is interrupted in turn."""

    def build():
        return Config(scope="session", models={"small": Model(dialect="openai", quality=1)}, progress_gate=Gate())

    def interrupt(frame, event, _):
        if next(starts) == chosen:
            raise KeyboardInterrupt

    build()
    tracer = sys.gettrace()
    for chosen in itertools.count():
        starts = itertools.count()
        sys.settrace(interrupt)
        try:
            build()
        except KeyboardInterrupt:
            continue
        finally:
            sys.settrace(tracer)
        assert 0 < next(starts) == chosen, "it went on after an interrupt"
        break


@pytest.mark.parametrize(
    ("models", "ending"),
    [(5, "Expected `object`, got `int`"), ({"small": {"priority": ""}}, "got `str` - at `$[...].priority`")],
)
def test_an_error_places_the_flaw_within_the_setting(models, ending):
    with pytest.raises(PolicyError) as raised:
        Config(models=models)
    assert str(raised.value).endswith(ending)
