# Shows what each pull request proves, or verifies it with the rest of its stack. Then verifies the merged result.
name: Stack
on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  merge_group:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: stack-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Put in the owner of your copy of Coppice, and pin a commit of it.
      - uses: OWNER/coppice/action@main
