import numpy as np
import pytest
from sim.contract import Engine, SimulatorContract
from sim.contract_scene import MASS, RADIUS, stand
from support.physics import GRAVITY, drive, run, terrain_of

NEWTON = Engine("isaaclab", {"isaaclab_physics": "newton"}, exact=False, one_friction=True)
OVPHYSX = Engine("isaaclab", {"isaaclab_physics": "ovphysx"}, exact=False, holds=0.65)


class TestNewton(SimulatorContract):
    test_static_friction_holds_up_to_its_limit = None  # a box that barely slides can stick on a mesh; see below

    @pytest.fixture(scope="class")
    @classmethod
    def engine(cls):
        return NEWTON


class TestNewtonOnAPlane:
    open_sim, sim = vars(SimulatorContract)["open_sim"], vars(SimulatorContract)["sim"]
    test_static_friction_holds_up_to_its_limit = SimulatorContract.test_static_friction_holds_up_to_its_limit

    @pytest.fixture(scope="class")
    @classmethod
    def engine(cls):
        return NEWTON

    @pytest.fixture(scope="class")
    @classmethod
    def terrain(cls):
        return terrain_of()


class TestOvPhysx(SimulatorContract):
    """On a plane: there PhysX's contacts with a cylinder are exact (see docs/isaaclab.md)."""

    test_the_ground_is_the_terrains = None

    @pytest.fixture(scope="class")
    @classmethod
    def engine(cls):
        return OVPHYSX

    @pytest.fixture(scope="class")
    @classmethod
    def terrain(cls):
        return terrain_of()


class TestOvPhysxOnAMesh(SimulatorContract):
    """All but the tests that PhysX's vibration of a cylinder on triangles upsets."""

    test_a_standing_robot_rests_on_its_tyres = None
    test_wheels_roll_forward_without_slip = None
    test_contact_times_and_the_peak_force = None
    test_each_robots_masses_load_the_ground = None
    test_each_robots_centre_of_mass_moves_its_centre_of_pressure = None
    test_each_shapes_friction_times_the_grounds_slows_a_slide = None
    test_a_restored_state_continues_the_same_way = None

    @pytest.fixture(scope="class")
    @classmethod
    def engine(cls):
        return OVPHYSX

    def test_the_vibration_costs_little_speed_and_averages_out(self, sim):
        stand(sim)
        drive(sim, 8.0)
        rolling = run(sim, 2.0)
        np.testing.assert_allclose(rolling.root_lin_vel_b[50:, :, 0].mean(axis=0), 8.0 * RADIUS, rtol=0.05)
        assert rolling.contact_force_w[50:, ..., 2].sum(axis=2).mean() == pytest.approx(MASS * GRAVITY, rel=0.05)
