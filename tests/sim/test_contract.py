import pytest
from sim.contract import Engine, SimulatorContract
from support.physics import DEVICE


class TestBuiltin(SimulatorContract):
    @pytest.fixture(scope="class")
    @classmethod
    def engine(cls):
        return Engine("builtin", device=str(DEVICE))


class TestMujoco(SimulatorContract):
    @pytest.fixture(scope="class")
    @classmethod
    def engine(cls):
        return Engine("mujoco", one_friction=True)
