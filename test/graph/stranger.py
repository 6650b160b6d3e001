"""A plain ROS 2 node on another machine. It tries to stop two graphs, and prints what it saw and what answered."""

import json
import time

import rclpy
from std_srvs.srv import Trigger

rclpy.init()
node, answered, seen = rclpy.create_node('stranger'), set(), set()
clients = {name: node.create_client(Trigger, name) for name in ('/stop', '/run_2/stop')}
deadline = float('inf')
while time.monotonic() < deadline:
    for name, client in clients.items():
        client.call_async(Trigger.Request()).add_done_callback(lambda _, name=name: answered.add(name))
    rclpy.spin_until_future_complete(node, rclpy.Future(), timeout_sec=0.1)
    seen.update(f'{space.rstrip("/")}/{name}' for name, space in node.get_node_names_and_namespaces())
    # Once the open graph has answered, the other gets time for three more of its announcements.
    if answered and sum(name.startswith('/run_2/') for name in seen) == 3:
        deadline = min(deadline, time.monotonic() + 1.2)
print(json.dumps({'seen': sorted(seen - {'/stranger'}), 'answered': sorted(answered)}))
