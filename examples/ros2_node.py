"""A ROS 2 node that runs a policy and records what it saw. NOT RUN: it needs ROS 2 and a robot.

    python ros2_node.py policy.onnx logs/

The policy here reads the terms `position` and `velocity`, and gives an effort per joint.
"""

import sys

import rclpy
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from crossgap.errors import CrossgapError
from crossgap.runtime import Controller, Recorder

JOINTS = ("shoulder", "elbow")  # in the policy's order, which the effort controller must share
STALE_PERIODS = 3


class PolicyNode(Node):
    def __init__(self, controller, recorder):
        super().__init__("crossgap_policy")
        self.controller, self.recorder = controller, recorder
        self.reading, self.read_at = None, 0.0
        self.efforts = self.create_publisher(Float64MultiArray, "effort_controller/commands", 1)
        self.create_subscription(JointState, "joint_states", self.read, qos_profile_sensor_data)
        self.create_timer(controller.spec.dt, self.act)

    def now(self):
        return self.get_clock().now().nanoseconds / 1e9

    def read(self, message):
        if not set(JOINTS) <= set(message.name):
            return  # another device's joints, on the same topic
        order = [message.name.index(joint) for joint in JOINTS]
        self.reading = {
            "position": [message.position[index] for index in order],
            "velocity": [message.velocity[index] for index in order],
        }
        self.read_at = self.now()

    def act(self):
        if self.reading is None:
            return
        now = self.now()
        if now - self.read_at > STALE_PERIODS * self.controller.spec.dt:
            raise CrossgapError("The joint states have stopped. Check the robot's driver.")
        action = self.controller.step(self.reading)
        self.efforts.publish(Float64MultiArray(data=action.tolist()))
        self.recorder.record(now, self.reading, action)

    def stop(self):
        """Replace this with your robot's safe stop: at zero effort, an arm falls."""
        self.efforts.publish(Float64MultiArray(data=[0.0] * len(JOINTS)))


def main(policy, logs):
    # Without ROS's own handlers, Ctrl-C leaves the node able to publish its stop.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    controller = Controller(policy)
    with Recorder(logs, controller.spec) as recorder:
        node = PolicyNode(controller, recorder)
        try:
            rclpy.spin(node)
        finally:
            node.stop()
            rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:3])
