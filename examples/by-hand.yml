# Verifies the pull requests that you name, and uses the outputs in a later step.
name: Verify by hand
on:
  workflow_dispatch:
    inputs:
      pull-requests:
        description: Numbers, as in "12, 14". Code from a fork runs too, so read it first.
        required: true

permissions:
  contents: read
  pull-requests: write

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Put in the owner of your copy of Coppice, and pin a commit of it.
      - uses: OWNER/coppice/action@main
        id: coppice
        with:
          pull-requests: ${{ inputs.pull-requests }}
      - name: Show what passes together
        if: ${{ !cancelled() && steps.coppice.outputs.commit != '' }}
        env:
          PASSING: ${{ steps.coppice.outputs.passing }}
          COMMIT: ${{ steps.coppice.outputs.commit }}
        run: |
          echo "These pass together: $PASSING"
          git show --stat "$COMMIT"
