# Puts the shim of each program that is installed first on PATH.
for coppice_shim in "$COPPICE_HOOKS"/shims/*/; do
  coppice_shim=${coppice_shim%/}
  if command -v "${coppice_shim##*/}" >/dev/null 2>&1; then PATH="$coppice_shim:$PATH"; fi
done
unset coppice_shim
