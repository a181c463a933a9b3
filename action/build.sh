#!/bin/sh
# Installs and builds the Action in its own checkout, once in a job. What it sets ends with this script.
set -eu
cd "$(dirname "$0")/.."
node=$(sh action/find-node.sh)
[ ! -f dist/action/main.js ] || [ ! -d node_modules/@actions/core ] || exit 0

PATH="$(dirname "$node"):$PATH"
npm ci --include=dev --include=optional --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
node_modules/.bin/tsc --project action --noCheck
