name: ROS 2 Jazzy

on:
  push:
    branches: [main]
  pull_request:

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: ros:jazzy
    timeout-minutes: 30
    env:
      DEBIAN_FRONTEND: noninteractive
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Follow the README's recipe
        run: |
          apt-get update && rosdep update --rosdistro jazzy
          source /opt/ros/jazzy/setup.bash
          rosdep install --from-paths . --ignore-src -y
          make build
          source install/setup.bash
          ros2 launch cvrl_ros acrobot.launch.py
      - name: Test
        run: |
          source /opt/ros/jazzy/setup.bash
          .ci/run
