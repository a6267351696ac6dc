name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Allow user namespaces, which Ubuntu 24.04 restricts
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test
        env:
          PYTHON: python
      - name: Hold Seatbelt to the sandbox contract and the self-test
        if: ${{ runner.os == 'macOS' && !cancelled() }}
        run: scripts/test --full -rs tests/sandbox/contract tests/sandbox/test_backends.py
        env:
          PYTHON: python

  full:
    name: Lint, types and the full suite
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: node:20-bookworm # .ci/run wants root on Debian, with Node.js
      options: --privileged --init # the tests make namespaces, and orphans must be reaped
      volumes:
        - /tmp # an overlay cannot keep its changes on the container's own overlay
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Allow user namespaces, and own the checkout so that git reads it
        run: |
          echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
          chown -R root: .
      - run: .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: [test, full]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build the bundle, its checksum and server.json
        run: scripts/bundle --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$GITHUB_REF_NAME"
      - id: attest
        uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/*.mcpb
      - name: Attach them and the attestation to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          ATTESTATION: ${{ steps.attest.outputs.bundle-path }}
        run: |
          cp "$ATTESTATION" "$(echo dist/*.mcpb).sigstore.json"
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" dist/* --clobber
          else
            gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
          fi
