"""Seeded property tests of the settings reader."""

import random

from wheelleg_gym.config.loader import dump_settings, load_settings, to_plain, with_overrides
from wheelleg_gym.config.yaml_text import format_yaml, parse_yaml
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.config import TaskConfig

WORDS = ["no", "1e3", "0o7", "null", "~", "a: b", " x ", "腿", "*", "#", "", "2020-01-01", ".*_joint", "a\tb"]
JUNK = [None, True, -1, 0, 1e300, "", "word", [], [1], [2, 1], [1, 2, 3], ["a", "b"], {}, {"a": 1}, {1: 2}, [[]]]


def random_data(rng, depth=0):
    match rng.randrange(6 if depth < 3 else 4):
        case 0:
            return rng.choice([None, True, False, rng.randint(-(10**9), 10**9)])
        case 1:
            return rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20)
        case 2 | 3:
            return rng.choice(WORDS)
        case 4:
            return [random_data(rng, depth + 1) for _ in range(rng.randrange(4))]
    return {rng.choice(WORDS): random_data(rng, depth + 1) for _ in range(rng.randrange(4))}


def dotted_keys(data, prefix=""):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield f"{prefix}{key}"
        if isinstance(value, dict | list):
            yield from dotted_keys(value, f"{prefix}{key}.")


def outcome(load):
    """Loading gives settings or one line; any other exception fails the test."""
    try:
        assert isinstance(load(), TaskConfig)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
        return "refused"
    return "loaded"


def test_any_plain_data_survives_writing_and_reading():
    rng = random.Random(0)
    for _ in range(200):
        data = {"value": random_data(rng)}
        assert parse_yaml(format_yaml(data), "text") == data


def test_any_value_under_any_key_loads_or_gets_one_line():
    rng = random.Random(1)
    config = load_settings(TaskConfig, "Biped-Mixed-v0")
    keys = list(dotted_keys(to_plain(config)))
    outcomes = {outcome(lambda: with_overrides(config, {rng.choice(keys): rng.choice(JUNK)})) for _ in range(600)}
    assert outcomes == {"loaded", "refused"}


def test_a_damaged_file_loads_or_gets_one_line(tmp_path):
    rng = random.Random(2)
    clean = dump_settings(load_settings(TaskConfig, "Biped-Mixed-v0")).encode()
    path = tmp_path / "task.yaml"
    outcomes = set()
    for trial in range(40):
        cut = rng.randrange(len(clean))
        rest = bytes([rng.choice(b"[]{}:,&*!|>'\"%@#\t\n -\xff")]) + clean[cut + 1 :] if trial % 2 else b""
        path.write_bytes(clean[:cut] + rest)
        outcomes.add(outcome(lambda: load_settings(TaskConfig, path)))
    assert "refused" in outcomes
