"""Which of a bag's topics served as which of a graph's seven. Any may have been remapped, so content decides."""

from collections.abc import Sequence

import numpy as np

from cvrl_ros.bags.format import BYTE_ARRAY, STRING
from cvrl_ros.bags.joints import JointStates
from cvrl_ros.bags.reader import Bag
from cvrl_ros.control.observation import parse_place

_ROLES = {'observation', 'command', 'joint_states', 'episodes', 'diagnostics', 'run', 'policy'}
_RUN_MARK = 'starting_policy:'
_POLICY_MARK = b'header.npy'
_STAMPS_TRIED = 20


def may_be_of_a_run(name: str, type_name: str, first_message: bytes) -> bool:
    """For `read_bag`. Other people's strings and byte arrays can be far larger than all that we need."""
    mark = {STRING: _RUN_MARK.encode(), BYTE_ARRAY: _POLICY_MARK}.get(type_name, b'')
    return mark in first_message or name.rpartition('/')[2] in ('run', 'policy')


def joint_state_role(states: JointStates) -> str:
    """Only observations and commands have an episode and a step in their headers, and only commands an effort."""
    if not any(map(parse_place, dict.fromkeys(states.frame_id.tolist()))):
        return 'joint_states' if states.measured_joints else ''
    has_effort = any(np.isfinite(column).any() for column in states.effort.values())
    return 'command' if has_effort else 'observation'


class TopicRoles:
    """A role is a topic's name before remapping. A bag may hold several graphs, each with one `observation`."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self._roles = {name: joint_state_role(states) for name, states in bag.joint_states.items()}
        for name, statuses in bag.diagnostics.items():
            reporters = {status.name for status in statuses}
            if 'plant' in reporters:
                self._roles[name] = 'diagnostics'
            elif 'episode' in reporters:
                self._roles[name] = 'episodes'
        if self._with_role('diagnostics') and not self._with_role('observation'):
            # A run that ended in its first probe has no header that tells its observations from its joint states.
            for name in self._with_role('joint_states'):
                if name.rpartition('/')[2] == 'observation':
                    self._roles[name] = 'observation'
        for name, texts in bag.strings.items():
            if texts and _RUN_MARK in texts[0].data:
                self._roles[name] = 'run'
        for name, arrays in bag.byte_arrays.items():
            if arrays and _POLICY_MARK in arrays[0].data:
                self._roles[name] = 'policy'

    def role_of(self, name: str) -> str:
        return self._roles.get(name, '')

    def graph_of(self, topic: str) -> dict[str, str]:
        """The names, by role, in the graph that published positions on `topic`. Not all need be in the bag."""
        observations = self._with_role('observation')
        own = [name for name in observations if self._share_stamps(name, topic)]
        centre = max(own, key=lambda name: self._closeness(name, topic), default=topic)
        rivals = [name for name in observations or self._with_role('joint_states') if name != centre]
        graph = {self.role_of(topic): topic}
        for role in _ROLES - graph.keys():
            closeness = {name: self._closeness(name, centre) for name in self._with_role(role)}
            ours = [
                name for name in closeness if all(closeness[name] >= self._closeness(name, rival) for rival in rivals)
            ]
            usual_name = topic[: topic.rfind('/') + 1] + role
            if ours and (own or not observations):
                graph[role] = max(ours, key=lambda name: (closeness[name], name == usual_name))
            else:
                # What the usual name holds, if it has no role, is damaged or from someone else's node.
                graph[role] = '' if self.role_of(usual_name) else usual_name
        return graph

    def _with_role(self, role: str) -> list[str]:
        return [name for name in self._roles if self._roles[name] == role]

    def _closeness(self, name: str, other: str) -> tuple[bool, int, int]:
        """Larger for topics of one graph: by their stamps, else their namespaces, else as /left_a and /left_b are."""
        shared_letters = _shared_start(name, other) + _shared_start(name[::-1], other[::-1])
        return self._share_stamps(name, other), -_distance(name, other), shared_letters

    def _share_stamps(self, name: str, other: str) -> bool:
        if name not in self._bag.joint_states:
            return False
        fewer, more = sorted((self._bag.joint_states[each].stamp for each in (name, other)), key=len)
        return bool(np.isin(more, fewer[:: 1 + len(fewer) // _STAMPS_TRIED]).any())


def _distance(name: str, other: str) -> int:
    """How many namespaces lie between two topics."""
    ours, theirs = (each.split('/')[:-1] for each in (name, other))
    return len(ours) + len(theirs) - 2 * _shared_start(ours, theirs)


def _shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)
