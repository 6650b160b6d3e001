"""The steps of `cvrl setup`, in their order. Each leaves its result in the folder, and is not done twice."""

import math
import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from cvrl_ros.agents.catalogue import kind_of
from cvrl_ros.agents.policy import Policy
from cvrl_ros.agents.policy_file import read_policy
from cvrl_ros.commissioning import proposal
from cvrl_ros.commissioning.journal import Journal, Record, State
from cvrl_ros.commissioning.live_run import LiveRun
from cvrl_ros.commissioning.request import Request
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.experiments.diagnosis import likely_cause
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.experiments.rehearsal import rehearse
from cvrl_ros.experiments.training import train
from cvrl_ros.hardware.guide import CheckedFile, Guide
from cvrl_ros.hardware.motor_finding import TooLittleTorque
from cvrl_ros.hardware.station import Station
from cvrl_ros.identification.job import identify
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.editing import edited_text
from cvrl_ros.rigs.endings import Episode
from cvrl_ros.rigs.joints import Limit
from cvrl_ros.rigs.loading import describe_rig, read_rig
from cvrl_ros.runs.folder import recorded_bags
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import Run, plan_run
from cvrl_ros.storage.files import refusal, write_atomically
from cvrl_ros.storage.yaml_text import dump_yaml

_FIRST_STEP_SHARE = 0.6
_STEP_GROWTH = 1.7
_ROUNDS = 2
_SEARCH_EPISODES = 2000
_SIMULATED_ATTEMPTS = 200
_SURE_SUCCESS = 0.97
_LEAST_SUCCESS = 0.5
_DEMONSTRATION_SECONDS = 40.0  # of one stand
_FIRST_STEPS = 'board', 'motor', 'excite', 'identify', 'train', 'try'

Outcome = tuple[str, dict[str, Any]]


class Setup:
    """`confirmed` polls for the go-ahead of an operator who moves the joints by hand."""

    def __init__(
        self, request: Request, station: Station, journal: Journal, confirmed: Callable[[], bool] | None = None
    ) -> None:
        self._request = request
        self._folder = request.folder
        self._station = station
        self._journal = journal
        self._guide = Guide(station, confirmed)

    def run(self) -> dict[str, Any]:
        """Returns the summary. Raises `JobFailed`, with what the rig lacks, if it cannot do its task."""
        request = self._request
        self._begin()
        try:
            proposal.goal_heights(request.rig, request.task)
            self._journal.say(self._plan_text())
            self._do('board', self._find_board)
            if not request.arm:
                return self._end('waiting')
            self._do('motor', self._check_motor)
            excited = self._do('excite', self._excite)
            self._learn(excited)
        except (BadInput, JobFailed):
            self._end('failed')
            raise
        except KeyboardInterrupt:
            return self._end('stopped')
        return self._end('done')

    def _begin(self) -> None:
        """Until the rig has been excited, a corrected request takes the old one's place."""
        request = self._request
        journal = self._journal
        if journal.record.request != request.digest:
            if journal.step('excite').state == 'done':
                raise refusal(self._folder, 'already holds the setup of another rig, task or --max-effort')
            journal.record = Record(rig=request.rig.name, task=request.task, request=request.digest)
        for name in _FIRST_STEPS:
            journal.step(name)

    def _end(self, state: State) -> dict[str, Any]:
        record = self._journal.record
        record.state = state
        self._journal.save()
        summary: dict[str, Any] = {'out': str(self._folder), 'task': record.task, 'state': state}
        summary['steps'] = {step.name: step.result for step in record.steps if step.state == 'done'}
        if state == 'done':
            summary |= {'rig': self._path('rig.yaml'), 'policy': self._path('policy.npz'), 'launch': record.launch}
        return summary

    def _do(self, name: str, work: Callable[[], Outcome]) -> dict[str, Any]:
        self._station.check_stop()
        return self._journal.do(name, work)

    def _path(self, name: str) -> str:
        return str(self._folder / name)

    def _write(self, name: str, rig: AcrobotRig) -> str:
        content = describe_rig(rig) | {'name': self._request.rig.name}
        write_atomically(self._folder / name, dump_yaml(content).encode())
        return self._path(name)

    def _read(self, name: str) -> AcrobotRig:
        rig = read_rig(self._folder / name)
        assert isinstance(rig, AcrobotRig)
        return rig

    def _plan_text(self) -> str:
        request = self._request
        rig = request.rig
        lines = [
            f'The motor is rated for {proposal.rated_effort(rig):.3g} N·m. `{request.task}` should take about '
            f'{request.effort_for(rig):.3g}, and setup never asks for more than {request.allowed_effort:.3g}.'
        ]
        if proposal.NO_EFFORT < rig.max_effort < request.allowed_effort:
            lines.append(
                f"That is above the rig file's efforts. To keep to those, add --max-effort {rig.max_effort:g}."
            )
        for name, joint in zip(rig.joint_names, rig.joint_list, strict=True):
            soft, hard = map(_limit_text, (joint.soft_limit, joint.hard_limit))
            lines.append(f'The {name} is braked past {soft}, and the motor is cut past {hard}.')
        return '\n'.join(lines)

    def _find_board(self) -> Outcome:
        request = self._request
        planned = self._write('measured.yaml', proposal.for_shaking(request.rig, request.effort_for(request.rig)))
        file = CheckedFile(planned, self._folder / 'measured.yaml')
        found = self._guide.check_encoders(file)
        if found['open_switch'] and request.arm:
            raise JobFailed(f'cannot arm: {found["open_switch"]}.')
        checked = 'turn the right way' if found['encoders'] else 'will be checked by their motion'
        switch = f' It will not arm: {found["open_switch"]}.' if found['open_switch'] else ''
        return f'Found. The encoders {checked}.{switch}', {'encoders': found['encoders']}

    def _check_motor(self) -> Outcome:
        """From a gentle torque upwards, for as long as friction or a dead band hides the motor."""
        request = self._request
        rig = self._read('measured.yaml')
        effort = proposal.rounded_down(_FIRST_STEP_SHARE * rig.max_effort)
        while True:
            self._journal.say(f'With up to {effort:g} N·m.')
            path = self._write('checked.yaml', proposal.for_shaking(rig, effort))
            file = CheckedFile(path, Path(path))
            try:
                motor = self._guide.check_motor(file, by_hand=bool(self._journal.step('board').result['encoders']))
                break
            except TooLittleTorque as failure:
                if effort >= request.allowed_effort:
                    raise JobFailed(f'{failure} The rating allows no more than {effort:g} N·m.') from None
            assert isinstance(file.rig, AcrobotRig)
            rig = file.rig
            effort = min(proposal.rounded_down(_STEP_GROWTH * effort), request.allowed_effort)
        friction = max(motor['friction'], rig.joint_list[rig.driven_index].coulomb_friction)
        self._write('checked.yaml', proposal.with_friction(self._read('checked.yaml'), friction))
        dead_band = '' if motor['dead_band'] is None else f' its dead band about {motor["dead_band"]:.0%},'
        text = f'Its sign is {motor["sign"]},{dead_band} and its dry friction about {motor["friction"]:.2g} N·m.'
        return text, motor

    def _excite(self) -> Outcome:
        request = self._request
        rig = self._read('checked.yaml')
        effort = max(request.effort_for(rig), rig.max_effort)  # The check may have found that less is hidden.
        path = self._write('excite/rig.yaml', proposal.for_shaking(rig, effort))
        changes = (f'seconds={request.excite_seconds}',)
        options = RunOptions(rig=path, agent='excite', set=changes, port=request.port, out=self._path('excite'))
        self._journal.say(f'Shaking for {request.excite_seconds:g} s, with a torque that grows to {effort:g} N·m.')
        live = LiveRun(plan_run(options), self._station)
        live.play()
        return live.agent.remark, {'log': 'excite', 'effort': effort}

    def _learn(self, recorded: dict[str, Any]) -> None:
        """A trial that falls short has shown the wide swings, so its recording is the next round's log."""
        for number in range(1, _ROUNDS + 1):
            again = '' if number == 1 else ' again'
            folder = f'round-{number}'
            self._do(f'identify{again}', partial(self._identify, recorded['log'], folder))
            trained = self._do(f'train{again}', partial(self._train, folder, is_last=number == _ROUNDS))
            recorded = self._do(f'try{again}', partial(self._try, folder, trained))
            if recorded['successes'] == recorded['attempts']:
                self._hand_over(trained)
                return
        raise JobFailed(
            f'only {recorded["successes"]} of {recorded["attempts"]} attempts succeeded on the rig, though '
            f'{trained["success_rate"]:.0%} do on its model. {recorded["cause"]} The last policy is '
            f'{self._path(trained["policy"])}, for {self._path(trained["rig"])}. '
            'Once the rig is mended, start in a new folder.'
        )

    def _identify(self, log: str, folder: str) -> Outcome:
        fitted = self._folder / folder / 'fitted.yaml'
        for stale in (fitted, fitted.with_suffix('.html')):
            stale.unlink(missing_ok=True)
        self._journal.say('Fitting a model to the recording.')
        bag = recorded_bags(self._folder / log)[-1]
        try:
            summary = identify(str(bag), self._path(f'{log}/rig.yaml'), str(fitted))
        except BadInput as error:
            if log != 'excite':
                raise JobFailed(str(error)) from None
            shaking = self._journal.step('excite')
            shaking.state = 'waiting'  # Fitting the same recording again would be of no use.
            raise JobFailed(f'{error} {shaking.text} Repeating the command shakes it again.') from None
        for warning in summary['warnings']:
            self._journal.say(f'warning: {warning}')
        seconds, miss = list(summary['errors']['fit'].items())[-1]
        text = f'The model predicts the angles to {miss:.2f} rad, {seconds} s ahead. See {summary["report"]}.'
        return text, {'error': miss, 'warnings': summary['warnings']}

    def _train(self, folder: str, *, is_last: bool) -> Outcome:
        """For the highest goal that the model reaches surely and safely, or for the last trial the lowest."""
        request = self._request
        fitted = self._read(f'{folder}/fitted.yaml')
        effort, most = request.trained_efforts(fitted)
        heights = proposal.goal_heights(fitted, request.task)
        for height in heights[-1:] if is_last else heights:
            rig = proposal.for_task(fitted, request.task, effort, height)
            doubts = kind_of(rig.goal.default_agent).doubts
            if doubts and (lacks := doubts(rig)):
                raise JobFailed(' '.join([f'this rig lacks what `{request.task}` needs.', *lacks]))
            name = f'{folder}/goal-{round(100 * height)}cm'
            self._journal.say(f'Training for a goal {height:g} m above the shoulder, with {effort:g} N·m. Stay clear.')
            policy = self._trained_policy(rig, name, is_doubtful=not (is_last or rig.goal.holds))
            (scored,) = evaluate([policy], rig, _SIMULATED_ATTEMPTS, max_steps=rig.goal.max_steps, varied=True)
            share = scored.success_rate
            result = {'rig': f'{name}-driver.yaml', 'policy': os.path.relpath(policy.source, self._folder)}
            if share >= _SURE_SUCCESS or (height == heights[-1] and share > _LEAST_SUCCESS):
                self._write(result['rig'], proposal.for_driver(rig, most))
                try:
                    rehearse(self._trial(result, folder))
                except BadInput as error:
                    if height == heights[-1]:
                        raise JobFailed(str(error)) from None
                    self._journal.say('That policy trips the safety gate in simulation.')
                    continue
                text = f'{share:.0%} of simulated attempts succeed, with the goal at {height:g} m.'
                return text, result | {'height': height, 'effort': effort, 'success_rate': share}
        raise JobFailed(
            f'only {share:.0%} of simulated attempts succeed, with the goal at {height:g} m and {effort:g} N·m of the '
            f'{request.allowed_effort:g} allowed. {proposal.light_link_advice(rig) or likely_cause(policy, scored)}'
        )

    def _trained_policy(self, rig: AcrobotRig, name: str, *, is_doubtful: bool) -> Policy:
        """A swing-up that is never found takes the longest to train, so a short search comes first."""
        path = self._write(f'{name}.yaml', rig)

        def trained(out: str, episodes: int | None = None) -> dict[str, Any]:
            summary = train(plan_run(RunOptions(rig=path, out=self._path(out), episodes=episodes), in_process=True))
            if not summary['finished']:
                raise KeyboardInterrupt
            return summary

        summary = trained(f'{name}-search', _SEARCH_EPISODES) if is_doubtful else {}
        if not is_doubtful or summary['successes']:
            summary = trained(name)
        return read_policy(Path(summary['policy']))

    def _trial(self, trained: dict[str, Any], log: str) -> Run:
        request = self._request
        files: dict[str, Any] = {name: self._path(trained[name]) for name in ('rig', 'policy')}
        return plan_run(RunOptions(**files, episodes=request.attempts, port=request.port, out=self._path(log)))

    def _try(self, folder: str, trained: dict[str, Any]) -> Outcome:
        request = self._request
        log = f'{folder}/trial'
        run = self._trial(trained, log)
        self._write(f'{log}/rig.yaml', self._read(trained['rig']))

        def tell(episode: Episode) -> None:
            ending = f'passed {episode.limit}' if episode.limit else run.rig.goal.ending_words[episode.ending]
            seconds = episode.steps * run.rig.period
            self._journal.say(f'Attempt {episode.number + 1} of {request.attempts}, after {seconds:.1f} s: {ending}.')

        live = LiveRun(run, self._station, tell)
        live.play()
        successes = sum(episode.success for episode in live.episodes)
        cause = proposal.light_link_advice(self._read(trained['rig'])) or _cause(live.episodes)
        result = {'log': log, 'attempts': request.attempts, 'successes': successes, 'cause': cause}
        return f'{successes} of {request.attempts} attempts succeeded.', result

    def _hand_over(self, trained: dict[str, Any]) -> None:
        rig = self._read(trained['rig'])
        changes = {'goal.max_steps': round(_DEMONSTRATION_SECONDS / rig.period)} if rig.goal.holds else {}
        files = {
            'rig': (self._folder / 'rig.yaml', edited_text(self._folder / trained['rig'], changes).encode()),
            'policy': (self._folder / 'policy.npz', (self._folder / trained['policy']).read_bytes()),
        }
        for path, content in files.values():
            if not path.exists():  # The owner may have changed it since.
                write_atomically(path, content)
        arguments = {name: path.absolute() for name, (path, _) in files.items()} | {'port': self._request.port}
        words = [f'{name}:={value}' for name, value in arguments.items()]
        launch = ['ros2', 'launch', 'cvrl_ros', 'acrobot.launch.py', *words, 'zero:=true', 'arm:=true', 'forever:=true']
        self._journal.record.launch = shlex.join(launch)


def _limit_text(limit: Limit) -> str:
    turns = f'{limit.position / math.tau:.2g} turns or ' if limit.position else ''
    return f'{turns}{limit.speed:g} rad/s'


def _cause(episodes: list[Episode]) -> str:
    """Of attempts that fail on the rig and not on its model."""
    if limits := sorted({episode.limit for episode in episodes if episode.limit}):
        return f'They ended at {" and ".join(limits)}: raise that if the rig allows it.'
    return (
        'The rig has something that the model lacks. Look for play in the gearbox, a loose encoder or mount, '
        'a cable that pulls, or a joint that sticks.'
    )
