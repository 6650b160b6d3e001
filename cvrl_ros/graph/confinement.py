"""The environment that keeps a ROS process on this machine."""

import os

from cvrl_ros.resources import share_folder


def can_confine() -> bool:
    """Other middleware is asked to stay on this machine, but may still listen on every interface."""
    return (os.environ.get('RMW_IMPLEMENTATION') or 'rmw_fastrtps_cpp').startswith('rmw_fastrtps')


def confining_variables() -> dict[str, str]:
    no_peers = {'ROS_STATIC_PEERS': '', 'ROS_DISCOVERY_SERVER': '', 'ROS_LOCALHOST_ONLY': ''}
    if not can_confine():
        return no_peers | {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'}
    profile = str(share_folder() / 'config' / 'loopback.fastdds.xml')
    if not os.path.isfile(profile):
        raise FileNotFoundError(f'{profile} is missing, and Fast DDS would not be confined; install cvrl_ros again')
    return no_peers | {
        'RMW_IMPLEMENTATION': os.environ.get('RMW_IMPLEMENTATION') or 'rmw_fastrtps_cpp',
        # Any other range adds transports of its own to the profile's.
        'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SYSTEM_DEFAULT',
        'FASTRTPS_DEFAULT_PROFILES_FILE': profile,
        'FASTDDS_DEFAULT_PROFILES_FILE': profile,  # its name from Fast DDS 3 on
    }
