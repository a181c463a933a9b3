name: Coppice verify
description: Merge pull requests together, run the checks on the result, and name the smallest sets that fail.
branding:
  icon: git-merge
  color: green

inputs:
  run:
    description: The bash commands that must pass, such as `npm test`. By default, the base's checks, as configured or detected.
    required: false
  setup:
    description: Bash commands that prepare each clean checkout, such as `npm ci`, or `none`.
    required: false
  base:
    description: The branch to merge into. By default, the one that the pull requests are bound for.
    required: false
  pull-requests:
    description: Numbers of the pull requests to verify together, with commas or spaces between them.
    required: false
  label:
    description: Verify the open pull requests that have this label together.
    required: false
  resolve:
    description: With `true`, settle the conflicts that need no agent, such as in a changelog or a lockfile, and verify the result.
    required: false
    default: "false"
  token:
    description: Reads the repository and posts the comments. The commands do not get it.
    required: false
    default: ${{ github.token }}

outputs:
  passing:
    description: A JSON list of the pull requests that pass together, by number.
    value: ${{ steps.verify.outputs.passing }}
  failing:
    description: A JSON list of the smallest sets of pull requests that fail.
    value: ${{ steps.verify.outputs.failing }}
  conflicts:
    description: A JSON list of conflicts, each with `between` and `files`.
    value: ${{ steps.verify.outputs.conflicts }}
  unverified:
    description: A JSON list of the pull requests that got no verdict.
    value: ${{ steps.verify.outputs.unverified }}
  weakened:
    description: A JSON list of the pull requests that drop tests or change the checks, with no approval. They are `unverified` too.
    value: ${{ steps.verify.outputs.weakened }}
  evidence:
    description: For a single pull request, the JSON of `coppice evidence`. Otherwise empty.
    value: ${{ steps.verify.outputs.evidence }}
  baseFails:
    description: Whether the base, or the merged result, fails by itself.
    value: ${{ steps.verify.outputs.baseFails }}
  flaky:
    description: Whether the commands failed and passed on the same files.
    value: ${{ steps.verify.outputs.flaky }}
  runs:
    description: How many trials there were. A single pull request takes one.
    value: ${{ steps.verify.outputs.runs }}
  commit:
    description: The commit that passed. Empty when nothing is proved.
    value: ${{ steps.verify.outputs.commit }}

runs:
  using: composite
  steps:
    - name: Build Coppice
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/build.sh"
    - name: Verify
      id: verify
      shell: bash
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PULL-REQUESTS: ${{ inputs.pull-requests }}
        INPUT_LABEL: ${{ inputs.label }}
        INPUT_RESOLVE: ${{ inputs.resolve }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: exec "$(sh "$GITHUB_ACTION_PATH/find-node.sh")" "$GITHUB_ACTION_PATH/../dist/action/main.js"
