"""Private disks and networks, in Linux namespaces that need no root and vanish with the process that holds them."""

import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

_UNSHARE = ['unshare', '--user', '--map-root-user']


class Unavailable(Exception):
    """This system does not let us make them."""


@contextmanager
def _holder(unshare, setup):
    """Yields the id of a process that has run `setup` in new namespaces."""
    command = ['env', *unshare, 'sh', '-ec', f'{setup}; echo; exec cat']
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as holder:
        if (line := holder.stdout.readline()) != '\n':
            raise Unavailable(f'namespaces cannot be made here: {line.strip()}')
        yield holder.pid


@contextmanager
def small_disk(over, megabytes):
    """Yields the path of an empty disk. The folder that it is mounted over is unchanged for us."""
    with _holder([*_UNSHARE, '--mount'], f'mount -t tmpfs -o size={megabytes}m disk {shlex.quote(str(over))}') as pid:
        yield Path(f'/proc/{pid}/root{over}')


@contextmanager
def two_machines(first_address, second_address):
    """Yields the words that start a command on each of two machines, which have a cable between them and no other."""

    def enter(pid):
        return ['nsenter', f'--target={pid}', '--user', '--net', '--preserve-credentials']

    def bring_up(address):
        return f'ip link set lo up; ip address add {address}/24 dev cable; ip link set cable up'

    with _holder([*_UNSHARE, '--net'], 'true') as first:
        cable = f'ip link add cable type veth peer name cable netns {first}; {bring_up(second_address)}'
        with _holder([*enter(first), 'unshare', '--net'], cable) as second:
            subprocess.run([*enter(first), 'sh', '-ec', bring_up(first_address)], check=True)
            yield enter(first), enter(second)
