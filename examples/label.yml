# Verifies all pull requests with the label `together`, when one changes and every morning.
# The App labels its own pull requests only if you ask it to, in .github/coppice.yml:
#
#   pull-requests:
#     labels: [together]
#
name: Together
on:
  pull_request:
    types: [opened, reopened, synchronize, labeled]
  schedule:
    - cron: "17 5 * * *"

permissions:
  contents: read
  pull-requests: write

jobs:
  verify:
    # GitHub counts a job that was skipped as passed. Remove this line if the check is required.
    if: github.event_name == 'schedule' || contains(github.event.pull_request.labels.*.name, 'together')
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Put in the owner of your copy of Coppice, and pin a commit of it.
      - uses: OWNER/coppice/action@main
        with:
          label: together
