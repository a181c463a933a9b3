# Read by the shell that then runs the project's command, which may have `set -e`. It prints nothing, and cannot fail.
COPPICE_ROOT=$(pwd -P)
export COPPICE_ROOT

# JavaScript

# Python, Go, Cargo and Maven
