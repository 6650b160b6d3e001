"""The nodes of a run, as plain data that both `cvrl run` and the launch files start."""

from cvrl_ros.errors import BadInput
from cvrl_ros.graph.claims import resolve_namespace
from cvrl_ros.graph.confinement import require_private_driver
from cvrl_ros.graph.handover import Handover
from cvrl_ros.graph.node_spec import NodeSpec
from cvrl_ros.graph.wiring import BRIDGE_NAMESPACE, plan_wiring
from cvrl_ros.runs.folder import RunFolder
from cvrl_ros.runs.option_help import BRIDGE_OPTIONS
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import Run, choose_rig_and_policy, plan_run


def plan_graph_run(options: RunOptions) -> Run:
    if options.policy:  # Checking one makes its agent.
        choose_rig_and_policy(options)  # refuses a wrong file before the slow import
        from cvrl_ros.simulation.numba_start import start_numba

        start_numba('the policy')
    run = plan_run(options)
    require_private_driver(is_real=options.is_real, network=options.network)
    RunFolder(run).check()
    _check_plant(run, options)
    if run.needs_rehearsal:  # last, as it is slow
        from cvrl_ros.experiments.rehearsal import rehearse

        rehearse(run)
    return run


def describe_graph(run: Run, options: RunOptions, starter: int, summary_file: str | None = None) -> list[NodeSpec]:
    """The nodes end with the process `starter`."""
    folder = RunFolder(run)
    plant = f'{run.rig.kind}_driver' if options.port else 'plant_bridge' if options.effort_topic else 'simulator'
    record = options.record and not folder.summary()
    resolved = {
        'out': str(run.folder),
        'record': record,
        'starter': starter,
        'first_episode': 0 if options.is_real else folder.played_episodes(),
        'paced': options.view and not run.learns,
        'summary_file': summary_file,
    }
    environment = Handover(options.model_dump() | resolved, run.as_data()).environment()
    return [
        NodeSpec(plant, environment),
        NodeSpec(run.kind.executable, environment, ends_run=True),
        *([NodeSpec('recorder', environment)] if record else []),
    ]


def wanted_namespace(options: RunOptions, base: str = '/') -> str:
    return resolve_namespace(base, options.namespace or (BRIDGE_NAMESPACE if options.effort_topic else None))


def _check_plant(run: Run, options: RunOptions) -> None:
    if options.port and options.effort_topic:
        raise BadInput('effort_topic: names a plant, and so does port. Give one of them.')
    for name in BRIDGE_OPTIONS:
        if getattr(options, name) and not options.effort_topic:
            raise BadInput(f'{name}: describes a plant of your own, which needs effort_topic too.')
    if options.port:
        from cvrl_ros.hardware.port import require_port

        require_port(options.port)
    if options.effort_topic:
        plan_wiring(run.rig, options)
