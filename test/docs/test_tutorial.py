import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

from processes import started

ROOT = Path(__file__).resolve().parents[2]


def test_its_commands_work_and_say_what_it_promises(tmp_path, monkeypatch):
    (tmp_path / 'examples').symlink_to(ROOT / 'examples')
    (tmp_path / 'runs').mkdir()  # as `make demo` leaves it
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('PATH', f'{Path(sys.executable).parent}{os.pathsep}{os.environ["PATH"]}')
    tutorial = (ROOT / 'docs' / 'tutorial.md').read_text('utf-8')
    Path('typed').write_text(''.join(f'{answer}\n' for answer in re.findall(r' \| `(\w[\w.]*)` \|', tutorial)))
    steps = re.findall(r'```sh\n(.*?)```\n\nCheck that it says `(.*?)`', tutorial, re.DOTALL)
    assert len(steps) == 4
    with ExitStack() as stack:
        for number, (command, promise) in enumerate(steps):
            shell = ['bash', '-ec', f'cvrl() {{ exec python -P -m cvrl_ros "$@" < typed; }}\n{command}']
            step = stack.enter_context(started(shell, tmp_path / f'{number}.log'))
            if command.startswith('cvrl setup') and step.wait() and 'the board timed out' in step.output:
                # A virtual machine can stall for longer than the watchdog. An owner would repeat the command.
                step = stack.enter_context(started(shell, tmp_path / f'{number}-again.log'))
            step.wait_for_output(promise)
            if '--forever' in command:
                step.press_ctrl_c()
            if not command.startswith('cvrl board'):
                assert step.wait() == 0
