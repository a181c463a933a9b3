#!/bin/sh
# Prints the path of a Node that can run Coppice. The job's own may be older, and stays first on its PATH.
set -u
NEW_ENOUGH='var v = process.versions.node.split("."); process.exit(v[0] * 1000 + +v[1] >= 20019 ? 0 : 1)'

IFS=:
for folder in $PATH "${RUNNER_TOOL_CACHE:-/opt/hostedtoolcache}"/node/*/*/bin; do
  case $folder in /*) ;; *) continue ;; esac
  if [ -x "$folder/node" ] && "$folder/node" -e "$NEW_ENOUGH" >/dev/null 2>&1; then
    printf '%s\n' "$folder/node"
    exit 0
  fi
done

echo "::error::Coppice needs Node 20.19 or later, and this runner has none on its PATH or in its tool cache." \
  "Run actions/setup-node with a newer version before the step that picks your own." >&2
exit 2
