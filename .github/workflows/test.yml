name: Test

on:
  push:
    branches: [main]
  pull_request:
  # These two also run the tests that need large downloads.
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  test:
    name: Node ${{ matrix.node }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      ALL: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}
    strategy:
      fail-fast: false
      matrix:
        node: ["20.19", "24"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
          cache-dependency-path: |
            package-lock.json
            test/tools/package-lock.json
      - name: Let bubblewrap make user namespaces, which AppArmor restricts on Ubuntu 24.04
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install micromamba, with which Coppice installs tools
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - if: env.ALL != 'true'
        run: script/test
      - if: env.ALL == 'true'
        run: script/test --all
