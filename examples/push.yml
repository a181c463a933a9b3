# Verifies the base branch after every push to it.
name: Merged result
on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # Put in the owner of your copy of Coppice, and pin a commit of it.
      - uses: OWNER/coppice/action@main
