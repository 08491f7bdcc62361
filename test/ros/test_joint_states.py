"""Choosing among serialized joint states. rclpy's own serializer is the reference."""

from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from grasp_planner.ros.diff_ik.joint_states import by_joints

TEXT = st.text("abé_", max_size=6)


@given(
    st.lists(st.lists(TEXT, max_size=3), min_size=1, max_size=3),
    st.lists(st.tuples(st.integers(0, 2), TEXT), max_size=9),
)
def test_messages_are_grouped_by_their_joints_with_the_newest_first(senders, turns):
    sent = [
        JointState(
            header=Header(frame_id=frame), name=senders[sender % len(senders)], position=[float(number)]
        )
        for number, (sender, frame) in enumerate(turns)
    ]
    groups = [
        [deserialize_message(data, JointState) for data in group]
        for group in by_joints(list(map(serialize_message, sent)))
    ]
    newest = [message for i, message in enumerate(sent) if all(m.name != message.name for m in sent[i + 1 :])]
    assert groups == [[m for m in reversed(sent) if m.name == last.name] for last in newest]
