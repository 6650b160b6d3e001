"""The nodes of a run, as plain data that both `cvrl run` and the launch files start."""

import json
import os
import socket
import sys
from dataclasses import dataclass
from typing import Any

from cvrl_ros.agents.catalogue import AGENTS
from cvrl_ros.graph.claims import claim_namespace
from cvrl_ros.graph.confinement import require_private_driver
from cvrl_ros.runs.folder import RunFolder
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import Run


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    parameters: dict[str, Any]
    ends_run: bool = False
    """The run is over when this node exits cleanly. Any other node's exit is a failure."""

    def ros_arguments(self) -> list[str]:
        parameters = self.parameters | {'starter': os.getpid()}
        # JSON is valid YAML, and its quotes keep a folder named `007` or `yes` as text.
        assignments = (f'{name}:={json.dumps(value, ensure_ascii=False)}' for name, value in parameters.items())
        return [word for assignment in assignments for word in ('-p', assignment)]


@dataclass(frozen=True)
class Graph:
    nodes: list[NodeSpec]
    namespace: str
    """Relative; empty unless the run had to move."""
    claim: socket.socket


def describe_graph(run: Run, options: RunOptions, base_namespace: str = '/', summary_file: str = '') -> Graph:
    require_private_driver(options)
    folder = RunFolder(run)
    folder.check()
    record = options.record and not folder.summary()
    shared = options.model_dump(exclude_defaults=True) | {'out': str(run.folder), 'record': record}
    if options.port:
        from cvrl_ros.hardware.port import require_port

        require_port(options.port)
        plant = NodeSpec(f'{run.rig.kind}_driver', shared)
    else:
        plant = NodeSpec('simulator', shared | {'first_episode': folder.played_episodes()})
    agent = NodeSpec(AGENTS[run.agent].executable, shared | {'summary_file': summary_file}, ends_run=True)
    namespace, claim = claim_namespace(base_namespace, may_move=not options.port)
    if namespace:
        moved = f'{base_namespace.rstrip("/")}/{namespace}'
        print(f'Another run holds {base_namespace}, so this one uses the namespace {moved}.', file=sys.stderr)
    return Graph([plant, agent, *([NodeSpec('recorder', shared)] if record else [])], namespace, claim)
