# The GitHub App's manifest: what Coppice may do, and what it hears about.
name: Coppice
description: Label an issue, and a coding agent opens a verified pull request.
public: false

default_permissions:
  metadata: read # who has write access
  contents: write # fetch, push, merge and delete branches
  issues: write # status comments; closing an issue when its pull request merges
  pull_requests: write
  checks: write # Coppice's own checks, and the results of CI
  statuses: read # CI that reports by commit statuses
  actions: read # workflow runs, and the logs of failed CI jobs
  workflows: write # branches that carry a changed workflow; agents may change one only with `push.workflows`
  members: read # teams as reviewers
  merge_queues: read # Coppice's checks in GitHub's merge queue

default_events:
  - issues
  - issue_comment
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - check_run
  - check_suite
  - status
  - push
  - merge_group
  - repository
