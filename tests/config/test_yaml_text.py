import pytest

from wheelleg_gym.config.yaml_text import MAX_FILE_BYTES, format_yaml, parse_yaml, read_yaml
from wheelleg_gym.errors import InputError

CLEAN = "rate: 0.001\nmotor:\n  limits: [-1, 2]\n  label: no\n"


def bomb(line):
    return "a0: &a0 {x: 1}\n" + "".join(line.format(i=i, refs=", ".join([f"*a{i - 1}"] * 9)) for i in range(1, 12))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "  # 轮腿机器人\n").encode(),
        CLEAN.replace("0.001", "1e-3").encode(),
        CLEAN.replace(", ", ",\t").replace(": ", ":\t").replace("\n", "\t\n\t# note\n").encode(),
        CLEAN.replace(", ", ",\n\t\t").encode(),
        CLEAN.replace("  ", "\u00a0\u00a0").replace(": ", ":\u00a0").encode(),
        f"---\n{CLEAN}...\n".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    path = tmp_path / "任务 1.yaml"
    path.write_bytes(content)
    assert read_yaml(path) == {"rate": 0.001, "motor": {"limits": [-1, 2], "label": "no"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"- 1", "holds no settings"),
        (b"a: 1\nb:\n  c: 1\n  c: 2", "line 4: duplicate key 'c'"),
        (b"a: [1, 2", "cut short"),
        (b"a: 'text", "cut short"),
        (b"a: 1\nrewa", "line 2"),
        (b"a:\n\tb: 1", "line 2: indented with a tab"),
        (b"```yaml\na: 1\n```", "Markdown code fence"),
        (b"joints: [*_wheel]", "put quotes round"),
        (b"a: !!python/object/apply:os.getcwd []", "line 1"),
        (b"a: \x00", "not valid YAML"),
        ("a: 1 # 轮".encode("gbk"), "save it as UTF-8"),
        (b"#" * (MAX_FILE_BYTES + 1), "too large"),
        (b"a: " + b"[" * 500, "nested too deeply"),
        (b"a: &a [*a]", "aliases expanded"),
        (bomb("a{i}: &a{i} [{refs}]\n").encode(), "aliases expanded"),
        (bomb("a{i}: &a{i} {{<<: [{refs}]}}\n").encode(), "aliases expanded"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_file_gets_one_line_naming_the_cause(tmp_path, content, message):
    path = tmp_path / "task.yaml"
    path.write_bytes(content)
    with pytest.raises(InputError) as error:
        read_yaml(path)
    assert message in str(error.value)
    assert str(path) in str(error.value)
    assert "\n" not in str(error.value)


def test_anchors_and_merge_keys_work():
    assert parse_yaml("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "text")["b"] == {"x": 1, "y": 3}


def test_written_yaml_keeps_the_order_and_puts_short_lists_on_one_line():
    data = {"z": {"range": [1e-7, 2]}, "a": "腿"}
    assert format_yaml(data) == "z:\n  range: [1e-07, 2]\na: 腿\n"
