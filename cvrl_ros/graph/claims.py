"""Who holds a namespace on this machine.

A claim is an abstract socket. Unlike DDS discovery it is instant and atomic, it reaches exactly as far as
loopback does, and the kernel frees it when its holder dies.
"""

import hashlib
import os
import socket
from itertools import count

from cvrl_ros.errors import BadInput


def try_claim(namespace: str, role: str) -> socket.socket | None:
    name = f'{int(os.environ.get("ROS_DOMAIN_ID") or 0)}/{namespace.strip("/")}/{role}'
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f'\0cvrl_ros/{hashlib.sha256(name.encode()).hexdigest()}')
    except OSError:
        claim.close()
        return None
    return claim


def claim_role(namespace: str, role: str) -> socket.socket:
    if claim := try_claim(namespace, role):
        return claim
    raise BadInput(f'another {role} is already running in the namespace {namespace}. End it first.')


def claim_namespace(base: str, *, may_move: bool) -> tuple[str, socket.socket]:
    """Returns a free namespace, relative to `base`, and the claim to hold while the run lasts."""
    for number in count(1):
        relative = '' if number == 1 else f'run_{number}'
        namespace = f'{base.strip("/")}/{relative}'
        if claim := try_claim(namespace, 'run'):
            if all(_is_free(namespace, role) for role in ('plant', 'agent')):
                return relative, claim
            claim.close()
        if not may_move:
            break
    raise BadInput(
        f'another run holds the namespace {base}, and a real rig must be where `cvrl stop` looks for it. '
        'End that run, or choose another ROS_DOMAIN_ID.'
    )


def _is_free(namespace: str, role: str) -> bool:
    if claim := try_claim(namespace, role):
        claim.close()
    return claim is not None
