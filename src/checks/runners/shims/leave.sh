# Read first by every shim, to take its own folder off PATH. Otherwise a version manager's shim, such as pyenv's, could
# find ours again, and the two would start each other without end. That is why each shim has a folder of its own.
coppice_name=${0##*/}
coppice_rest="$PATH:"
PATH=
while [ -n "$coppice_rest" ]; do
  [ "${coppice_rest%%:*}" -ef "${0%/*}" ] || PATH="$PATH${coppice_rest%%:*}:"
  coppice_rest=${coppice_rest#*:}
done
PATH=${PATH%:}

# Runs a hook in Coppice's own Node. The project's NODE_OPTIONS are for its Node, so they go round this one.
coppice_run_hook() {
  [ -n "${COPPICE_REPORT:-}" ] && [ -x "$COPPICE_REPORT/node" ] || return 0
  coppice_hook=$1
  shift
  COPPICE_NODE_OPTIONS=${NODE_OPTIONS:-} NODE_OPTIONS= exec "$COPPICE_REPORT/node" "$COPPICE_HOOKS/$coppice_hook" "$@"
}
