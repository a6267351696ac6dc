name: Weekly

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PYTHON: python

jobs:
  newest:
    name: The quick tests with the newest dependencies
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Allow user namespaces, which Ubuntu 24.04 restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Pin the newest versions, and show which changed
        run: scripts/pin --upgrade && git diff --unified=0 constraints.txt
      - run: scripts/test

  audit:
    name: Known vulnerabilities in the pins
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: scripts/audit
