# `PYTHONPATH=src pytest` replaces the folder that enter.sh put there. This puts it back.
. "${0%/*}/../leave.sh"
if [ -n "${COPPICE_REPORT:-}" ]; then export PYTHONPATH="$COPPICE_HOOKS/python${PYTHONPATH:+:$PYTHONPATH}"; fi
exec "$coppice_name" "$@"
