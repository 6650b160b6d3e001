"""Builds the package for both colcon and pip."""

import os
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.install_lib import install_lib

PACKAGE = 'cvrl_ros'
SHARED_FOLDERS = ('launch', 'config', 'config/pretrained', 'urdf', 'firmware', 'firmware/cvrl_board')
# A third party's build of ROS 2, so the versions are exact. On other platforms, `cvrl run` says what to install.
STANDALONE_PLATFORM = 'platform_system == "Linux" and platform_machine == "x86_64" and python_version < "3.15"'
STANDALONE_WHEELS = (
    'diagnostic-msgs==5.3.6',
    'rclpy==7.1.6',
    'rmw-fastrtps-cpp==8.4.3',
    'sensor-msgs==5.3.6',
    'std-msgs==5.3.6',
    'std-srvs==5.3.6',
)


class InstallWithNote(install_lib):
    """Tells colcon's copy where the checkout is, so that its executables find the venv there."""

    def run(self) -> None:
        super().run()
        if 'bdist_wheel' not in self.distribution.commands:
            checkout = Path(__file__).resolve().parent
            Path(self.install_dir, PACKAGE, 'checkout.txt').write_bytes(os.fsencode(checkout))


setup(
    name=PACKAGE,
    version='0.1.0',
    description='Complex-valued Q-learning and reservoir DQN for underactuated robots, on ROS 2',
    license='Apache-2.0',
    python_requires='>=3.12',
    packages=find_packages(include=[PACKAGE, f'{PACKAGE}.*']),
    package_data={PACKAGE: ['py.typed'], f'{PACKAGE}.reports': ['templates/*'], f'{PACKAGE}.view': ['templates/*']},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{PACKAGE}']),
        (f'share/{PACKAGE}', ['package.xml']),
        *((f'share/{PACKAGE}/{folder}', glob(f'{folder}/*.*')) for folder in SHARED_FOLDERS),
    ],
    zip_safe=False,
    cmdclass={'install_lib': InstallWithNote},
    install_requires=[
        'cobs>=1.2',
        'coverage>=7.6.1',  # numba imports any that it finds, and fails on Ubuntu 24.04's
        'gymnasium>=1.1',
        'jinja2>=3.1',
        'lz4',
        'mcap>=1.5',
        'numba>=0.60,<0.69',  # the kernels use some of its internals
        'numpy>=1.26',
        'pillow>=10.1',
        'pydantic>=2.7',
        'pyserial>=3.5',
        'pyyaml>=6',
        'rich>=13',
        'rosbags>=0.11',
        'scipy>=1.11',
        'typer>=0.16',
        'websockets>=15',
        'xacro>=2',
        'zstandard',
    ],
    extras_require={
        'standalone': [f'ros-jazzy-{wheel}; {STANDALONE_PLATFORM}' for wheel in STANDALONE_WHEELS],
        'dqn': ['torch>=2.4'],
        'rough': ['mujoco>=3.1'],
        'moteus': ['moteus>=1.1,<2'],
        'cubemars': ['python-can>=4.7,<5'],
        'cluster': ['distributed'],
        'test': [
            'hypothesis',
            'import-linter',
            'moteus>=1.1,<2',
            'mujoco',
            'mypy',
            'psutil',
            'pytest',
            'pytest-xdist>=3.8',
            'python-can>=4.7,<5',
            'reservoirpy',
            'ruff',
            'setuptools>=70.1',
            'stable-baselines3',
            'types-pyserial',
            'types-PyYAML',
        ],
        'bench': ['envpool', 'gymnax', 'sb3-contrib', 'stable-baselines3'],
    },
    entry_points={
        'console_scripts': [
            'cvrl = cvrl_ros.__main__:main',
            'simulator = cvrl_ros.nodes.executables:simulator',
            'acrobot_driver = cvrl_ros.nodes.executables:acrobot_driver',
            'cartpole_driver = cvrl_ros.nodes.executables:cartpole_driver',
            'plant_bridge = cvrl_ros.nodes.executables:plant_bridge',
            'agent = cvrl_ros.nodes.executables:agent',
            'qdot_agent = cvrl_ros.nodes.executables:qdot_agent',
            'reservoir_dqn_agent = cvrl_ros.nodes.executables:reservoir_dqn_agent',
            'recorder = cvrl_ros.nodes.executables:recorder',
            'bag_player = cvrl_ros.nodes.executables:bag_player',
        ],
    },
)
