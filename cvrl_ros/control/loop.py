"""The plant's side of the timing contract: frames become observations, and commands become effort."""

from cvrl_ros.control.gate import Gate
from cvrl_ros.control.observation import Observation, Place
from cvrl_ros.control.plant import Frame, Plant, PlantFault, Refused
from cvrl_ros.control.state import State
from cvrl_ros.rigs.schema import Rig


class ControlLoop:
    def __init__(self, rig: Rig, plant: Plant, first_episode: int = 0) -> None:
        self.plant, self.gate = plant, Gate(rig, plant.heat)
        self.state = State.DISARMED
        self.stops = 0
        self.frame: Frame | None = None
        self.frame_at_limit: Frame | None = None
        """The one that last ended an episode at a soft limit."""
        self.observation: Observation | None = None
        self._senses_velocities = rig.senses_velocities
        self._episode, self._step, self._frames, self._effort = first_episode, 0, 0, 0.0

    def tick(self) -> bool:
        """Handle the next frame, if one is due. `observation` is replaced once a period."""
        if self.plant.stop_requested():
            self.stop()
        try:
            frame = self.plant.read()
        except PlantFault as fault:
            self.stop(str(fault))
            return False
        if frame is None:
            return False
        # Lost frames count, so that observations keep to the plant's clock.
        periods, self._frames = divmod(self._frames + 1 + frame.skipped, self.plant.frames_per_period)
        self.frame = frame
        try:
            self._control(frame)
            if periods:
                self._observe(frame)
        except PlantFault as fault:
            self.stop(str(fault))
            if periods:
                self._observe(frame)
        self.show(frame)
        return True

    def show(self, frame: Frame | None = None) -> None:
        """To the live view, with the loop's state."""
        if telemetry := self.plant.telemetry:
            telemetry.show_state(self.state, self.gate.fault)
            if frame:
                telemetry.show_frame(frame)

    def advance_period(self) -> None:
        """For lockstep, where a frame is always due."""
        while self.tick() and self._frames:
            pass

    def command(self, stamp_ns: int, place: Place | None, effort: float) -> bool:
        """Returns whether the command took effect. Outside an episode it only shows that the agent is alive."""
        try:
            admitted = self.gate.admit(stamp_ns, place, effort)
            if admitted is None or place is None or place.episode != self._episode:
                return False
            if self.state is State.READY:
                self.state = State.RUNNING
                self.plant.release()
            if self.state is not State.RUNNING:
                return False
            self._effort = admitted
            self.plant.apply(admitted)
        except PlantFault as fault:
            self.stop(str(fault))
            return False
        return True

    def zero(self) -> None:
        if self.gate.armed:
            raise Refused('the plant is armed; call stop first')
        self.plant.zero()

    def arm(self) -> None:
        if not self.gate.armed:
            self.plant.enable()
            self.gate.arm()
            self._settle()

    def stop(self, fault: str = '') -> None:
        self.plant.disable()
        self.gate.disarm(fault)
        self.stops += 1
        self._leave_episode(State.DISARMED)

    def reset(self) -> None:
        """Returns at once. Step 0 of the next episode says that the rig is ready."""
        if not self.gate.armed:
            raise Refused(f'the plant is disarmed{": " + self.gate.fault if self.gate.fault else ""}; call arm')
        self.gate.keep_alive()
        if self.state in (State.RUNNING, State.LIMITED):
            self._settle()

    def _settle(self) -> None:
        self._leave_episode(State.SETTLING)
        self.plant.prepare(self._episode)

    def _leave_episode(self, state: State) -> None:
        self._episode += self.state in (State.RUNNING, State.LIMITED)
        self.state, self._step, self._effort = state, 0, 0.0
        self.show()

    def _control(self, frame: Frame) -> None:
        if self.gate.check_frame(frame) and self.state is State.RUNNING:
            self.state = State.LIMITED
            self.frame_at_limit = frame
        if self.state in (State.SETTLING, State.READY):
            self.state = State.READY if self.plant.ready(frame) else State.SETTLING
            if self.plant.parked():
                self.stop()
        if self.gate.armed:
            braking = self.gate.open and self.state in (State.SETTLING, State.LIMITED)
            self.plant.apply(self.gate.allow(self.plant.brake(frame) if braking else self._effort))

    def _observe(self, frame: Frame) -> None:
        place, last = None, self.observation.place if self.observation else None
        if self.state is State.LIMITED and last and last.limited:
            place = last
        elif self.state not in (State.DISARMED, State.SETTLING):
            self._step += self.state is not State.READY
            place = Place(self._episode, self._step, self.state is State.LIMITED)
        reading = frame.positions + frame.velocities if self._senses_velocities else frame.positions
        self.observation = Observation(frame.time_ns, place, reading)
        self.gate.ask(self.observation)
        self.plant.mark_sample()
