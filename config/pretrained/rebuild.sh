#!/usr/bin/env bash
# Trains the pretrained policy of each rig that is named, or of all of them.
set -euo pipefail
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- $(basename -s .yaml ../*.yaml)
runs=$(mktemp -d)
trap 'rm -r "$runs"' EXIT

for rig in "$@"; do
  case $rig in
    acrobot_template) options=(--episodes 2000) ;;  # it is too weak to swing up, however long it learns
    acrobot_varied) options=(--agent reservoir_dqn --preset thorough) ;;
    cartpole_5hz) options=(--set stop_score=193) ;;  # the preset stops sooner than a shipped policy should
    *) options=() ;;
  esac
  cvrl sweep --rig "$rig" --seeds 1 --out "$runs/$rig" "${options[@]}"
  cp "$runs/$rig"/cells/*/seed-0.npz "$rig.npz"
done
