"""A cup's drivers, and a pick by cup through every node."""

import contextlib
import dataclasses

import pytest
from control_msgs.action import GripperCommand
from rclpy.action import ActionServer
from std_msgs.msg import Bool
from std_srvs.srv import SetBool
from support.launched import launched
from support.pick_client import PickClient
from support.ros_graph import Probe

from grasp_planner.robot import load_gripper
from grasp_planner.robot.hands.cup import Signal
from grasp_planner.ros.clients.hand import connect

CUP = load_gripper("suction_cup")


@pytest.fixture
def probe():
    with contextlib.closing(Probe(namespace="cup_driver")) as probe:
        yield probe


def switch(probe, client, width):
    probe.wait_for(lambda: not client.absence(), "the driver")
    client.command(width, CUP.max_force)
    probe.wait_for(lambda: not client.is_busy, "the valve")


def serve(probe, kind, heard, success=True):
    def answer(request, response):
        heard.append(request)
        response.success = success
        return response

    probe.create_service(kind, "valve", answer)


def test_an_action_grips_at_one_and_with_no_sensor_the_cup_holds_until_it_is_vented(probe):
    positions = []

    def answer(goal):
        positions.append(goal.request.command.position)
        goal.abort()
        return GripperCommand.Result()

    client = connect(
        probe, dataclasses.replace(CUP, valve=Signal("gripper_command", "epick"), part_present=None)
    )
    assert "no gripper_command server at epick" in client.absence()
    with contextlib.ExitStack() as stack:
        stack.callback(ActionServer(probe, GripperCommand, "epick", answer).destroy)
        for count, (width, held) in enumerate([(0.0, CUP.max_opening), (CUP.max_opening, 0.0)], 1):
            switch(probe, client, width)
            probe.wait_for(lambda count=count: len(positions) == count)
            assert client.width({}) == held
    assert positions == [1.0, 0.0]


def test_a_ur_switches_its_pin_and_reads_another(probe):
    messages, services = pytest.importorskip("ur_msgs.msg"), pytest.importorskip("ur_msgs.srv")
    cup = dataclasses.replace(
        CUP, valve=Signal("set_io", "valve", 16), part_present=Signal("io_states", "io", 3)
    )
    client, heard = connect(probe, cup), []
    serve(probe, services.SetIO, heard)
    inputs = probe.connected_publisher(messages.IOStates, "io")
    switch(probe, client, 0.0)
    assert [(each.fun, each.pin, each.state) for each in heard] == [(1, 16, 1.0)]
    for state in (False, True):
        pins = [messages.Digital(pin=2, state=not state), messages.Digital(pin=3, state=state)]
        message = messages.IOStates(digital_in_states=pins)
        probe.wait_for(lambda m=message, s=state: inputs.publish(m) or bool(client.width({})) == s)


def test_a_refused_command_never_ends_and_a_dead_sensor_drops_nothing(probe):
    client, heard = connect(probe, dataclasses.replace(CUP, valve=Signal("set_bool", "valve"))), []
    serve(probe, SetBool, heard, success=False)
    sensor = probe.connected_publisher(Bool, CUP.part_present.name)
    probe.wait_for(lambda: not client.absence(), "the driver")
    client.command(CUP.max_opening, 0.0)
    probe.wait_for(lambda: sensor.publish(Bool(data=False)) or (heard and not client.width({})))
    assert client.is_busy
    probe.destroy_publisher(sensor)
    probe.wait_for(lambda: client.width({}), "the cup to doubt its sensor")
    assert "no bool publisher" in client.absence()


def test_the_nodes_place_the_brick_by_cup():
    with (
        launched("sim.launch.py", robot="ur5e+suction_cup", namespace="cup"),
        contextlib.closing(PickClient(namespace="cup")) as client,
    ):
        result = client.finish(client.start(client.fresh_goal(seed=1))).result
        assert result.message.startswith("placed") and not result.holding
        client.wait_for(lambda: client.next_state().objects[0].bin == "target", "the brick to rest")
