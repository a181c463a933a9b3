# Read by the shell that then runs the project's command, which may have `set -e`. It prints nothing, and cannot fail.
COPPICE_ROOT=$(pwd -P)
export COPPICE_ROOT

# JavaScript
export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$COPPICE_HOOKS/preload.cjs\""
if command -v node >/dev/null 2>&1; then PATH="$COPPICE_HOOKS/node-bin:$PATH"; fi

# Python, Go, Cargo and Maven
# With a slash at its end, the folder takes the place of an empty PYTHONPATH. See python/hooks.py.
if [ -n "${PYTHONPATH:-}" ]; then PYTHONPATH="$COPPICE_HOOKS/python:$PYTHONPATH"; else PYTHONPATH="$COPPICE_HOOKS/python/"; fi
export PYTHONPATH
. "$COPPICE_HOOKS/shims/add.sh"
