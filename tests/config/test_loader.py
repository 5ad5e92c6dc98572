import pytest
from pydantic import Field

from wheelleg_gym.config.loader import (
    MAX_FILES,
    diff_settings,
    dump_settings,
    find_file,
    load_settings,
    parse_overrides,
    with_overrides,
)
from wheelleg_gym.config.settings import Range, Settings
from wheelleg_gym.errors import InputError
from wheelleg_gym.registry import PACKAGED_TASKS
from wheelleg_gym.task.config import TaskConfig
from wheelleg_gym.terrain.config import TerrainConfig


class Motor(Settings):
    gain: float = Field(gt=0)
    limits: Range = (-1.0, 1.0)


class Machine(Settings):
    label: str = ""
    urdf: str = ""
    rate: float = 1.0
    motors: dict[str, Motor] = Field(default_factory=dict)
    terrain: TerrainConfig = TerrainConfig()


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def test_sections_merge_and_lists_are_replaced(write):
    write("base.yaml", "rate: 2\nmotors: {z: {gain: 1, limits: [-5, 5]}, a: {gain: 2}}")
    machine = load_settings(Machine, write("top.yaml", "extends: base.yaml\nmotors: {z: {limits: [0, 1]}}"))
    assert machine.rate == 2
    assert list(machine.motors.items()) == [("z", Motor(gain=1, limits=(0, 1))), ("a", Motor(gain=2))]


def test_later_parents_win_and_the_file_itself_wins_last(write):
    write("a.yaml", "rate: 2\nlabel: a\nmotors: {m: {gain: 1}}")
    write("b.yaml", "rate: 3\nlabel: b")
    machine = load_settings(Machine, write("top.yaml", "label: top\nextends: [a, b.yaml]"))
    assert (machine.rate, machine.label, list(machine.motors)) == (3, "top", ["m"])


def test_remove_drops_what_was_inherited(write):
    write("base.yaml", "rate: 2\nmotors: {a: {gain: 1}, b: {gain: 2}}")
    machine = load_settings(Machine, write("top.yaml", "extends: base\nremove: [rate, motors.a]"))
    assert (machine.rate, list(machine.motors)) == (1, ["b"])


def test_a_packaged_terrain_replaces_the_previous_one(write):
    write("base.yaml", "extends: terrains/mixed\nterrain: {seed: 7}")
    machine = load_settings(Machine, write("top.yaml", "extends: [base, terrains/rough]\nterrain: {rows: 2}"))
    assert machine.terrain == load_settings(Machine, "terrains/rough", {"terrain.rows": 2}).terrain
    assert machine.terrain.seed == 0
    assert with_overrides(machine, {"extends": "terrains/plane"}).terrain.is_plane


def test_paths_are_relative_to_the_file_that_names_them(write, tmp_path, monkeypatch):
    write("机器人 one/base.yaml", "urdf: ../models/my robot.urdf\nterrain: {kinds: [{type: height_map, file: h.npy}]}")
    machine = load_settings(Machine, write("tasks/top.yaml", "extends: ../机器人 one/base.yaml"))
    assert machine.urdf == str(tmp_path / "models" / "my robot.urdf")
    assert machine.terrain.kinds[0].file == str(tmp_path / "机器人 one" / "h.npy")
    monkeypatch.chdir(tmp_path)
    assert with_overrides(machine, {"urdf": "other.urdf"}).urdf == str(tmp_path / "other.urdf")
    assert with_overrides(machine, {"urdf": "package://a/b.urdf"}).urdf == "package://a/b.urdf"


def test_overrides_reach_keys_sections_and_list_items():
    machine = load_settings(Machine, "terrains/smooth", {"motors.m.gain": 3})
    words = ["rate=1e-3", "motors.m.limits.1=4", "terrain={rows: 3}", "terrain.kinds.0.amplitude=[0, 0.1]", "label=no"]
    changed = with_overrides(machine, parse_overrides(words))
    assert (changed.rate, changed.label, changed.motors["m"]) == (0.001, "no", Motor(gain=3, limits=(-1, 4)))
    assert (changed.terrain.rows, changed.terrain.columns) == (3, 20)
    assert (changed.terrain.kinds[0].amplitude, changed.terrain.kinds[0].wavelength) == ((0, 0.1), (1.0, 2.2))


def test_the_diff_lists_every_changed_key():
    old = Machine(motors={"a": Motor(gain=1)})
    new = with_overrides(old, {"rate": 2, "motors.a.limits": [0, 1], "motors.b.gain": 5})
    assert diff_settings(old, old) == {}
    assert diff_settings(old, new) == {
        "rate": (1, 2),
        "motors.a.limits": ([-1, 1], [0, 1]),
        "motors.b.gain": (None, 5),
        "motors.b.limits": (None, [-1, 1]),
    }


def test_the_diff_names_the_changed_item_of_a_list_of_sections():
    old = load_settings(Machine, "terrains/rough")
    assert diff_settings(old, with_overrides(old, {"terrain.kinds.2.width": 0.5})) == {
        "terrain.kinds.2.width": (0.45, 0.5)
    }


def test_the_diff_notices_a_new_order():
    old, new = (Machine(motors={name: Motor(gain=1) for name in order}) for order in ("ab", "ba"))
    assert diff_settings(old, new) == {"motors": (["a", "b"], ["b", "a"])}


def test_a_key_that_is_a_joint_pattern_can_be_overridden_and_removed():
    overrides = {"remove": "robot.default_joint_pos..*_knee_joint", "robot.default_joint_pos..*_hip_joint": 0.5}
    assert load_settings(TaskConfig, "Biped-Flat-v0", overrides).robot.default_joint_pos == {".*_hip_joint": 0.5}


@pytest.mark.parametrize("task_id", PACKAGED_TASKS)
def test_a_dumped_task_loads_back(task_id, write):
    config = load_settings(TaskConfig, task_id)
    text = dump_settings(config)
    loaded = load_settings(TaskConfig, write("env.yaml", text))
    assert "extends" not in text
    assert loaded == config
    assert list(loaded.robot.actuators) == list(config.robot.actuators)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("raet: 2", "unknown setting raet; did you mean rate?"),
        ("motors: {m: {gian: 2}}", "unknown setting motors.m.gian; did you mean gain?"),
        ("motors: {m: {gain: 2, zzz: 1}}", "unknown setting motors.m.zzz; choose from gain, limits"),
        ("terrain: {kinds: [{type: stairs, trade: 1}]}", "terrain.kinds.0.trade; did you mean tread?"),
        ("terrain: {kinds: [{type: stair}]}", "terrain.kinds.0: unknown type 'stair'; did you mean stairs?"),
        ("motors: {m: {}}", "motors.m.gain is missing"),
        ("motors: {m: {gain: -1}}", "motors.m.gain: should be greater than 0 (got -1)"),
        ("motors: {m: {gain: 1, limits: [2, 1]}}", "motors.m.limits: the range is reversed; write [1.0, 2.0]"),
        ("motors: {m: {gain: 1, limits: [2]}}", "motors.m.limits: too few values"),
        ("motors: {m: {gain: 1, limits: 2}}", "motors.m.limits: should be a list"),
        ("motors: {m: 3}", "motors.m: is a section, not 3; its keys are gain, limits"),
        ("rate: .nan", "rate: should be a finite number"),
        ("rate: true", "rate: should be a number, not true"),
        ("motors: {m: {gain: 1, limits: [false, 1]}}", "motors.m.limits.0: should be a number, not false"),
        ("rate: 0,5", "rate: should be a valid number"),
        ("rate: 1\nmotors:", "motors: has no value"),
        ("extends: terrains/ruogh", "did you mean terrains/rough?"),
        ("extends: Solenopsis-Smoth-v0", "did you mean Solenopsis-Smooth-v0?"),
        ("extends: gone.yaml", "there is no file"),
        ("extends: {a: b}", "write one name or a list of names"),
        ("extends: top.yaml", "cycle, top.yaml -> top.yaml"),
        ("extends: terrains/rough\nremove: terrain.knids", "did you mean terrain.kinds?"),
    ],
)
def test_a_mistake_gets_one_line_with_the_key_and_the_fix(write, text, message):
    with pytest.raises(InputError) as error:
        load_settings(Machine, write("top.yaml", text))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_a_cycle_is_spelt_out(write):
    write("a.yaml", "extends: b.yaml")
    write("b.yaml", "extends: a.yaml")
    with pytest.raises(InputError, match=r"a\.yaml -> b\.yaml -> a\.yaml"):
        load_settings(Machine, write("top.yaml", "extends: a.yaml"))


def test_files_that_multiply_are_refused(write):
    write("0.yaml", "rate: 1")
    for level in range(1, 40):
        top = write(f"{level}.yaml", f"extends: [{level - 1}.yaml, {level - 1}.yaml]")
    with pytest.raises(InputError, match=f"limit is {MAX_FILES}"):
        load_settings(Machine, top)


@pytest.mark.parametrize("word", ["rate", "=1", "rate=", "--rate=1", "rate=[1,"])
def test_a_malformed_override_is_refused(word):
    with pytest.raises(InputError, match="override"):
        parse_overrides([word])


def test_an_index_past_a_list_is_refused():
    with pytest.raises(InputError, match="index"):
        load_settings(Machine, "terrains/smooth", {"terrain.kinds.1.waves": 2})


def test_an_id_may_carry_gymnasiums_module_prefix():
    assert find_file("wheelleg_gym:Biped-Flat-v0").name == "biped_flat.yaml"
