name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 5 * * 1" # new releases of dependencies come without a commit of ours

permissions:
  contents: read

jobs:
  # Everything, with PostgreSQL, Caddy and Firefox.
  debian:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: python:3.11-bookworm
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined # to mount a disk and fill it
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade test runs the last release
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2 # for SeaweedFS
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: windows-latest, python: "3.13", versions: "" }
          - { system: macos-latest, python: "3.13", versions: "" }
          - { system: macos-15-intel, python: "3.13", versions: "" }
          - { system: ubuntu-latest, python: "3.11", versions: --lowest }
          - { system: ubuntu-latest, python: "3.x", versions: --newest }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    env:
      CI: "" # what needs a missing program is skipped here
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python dev.py test ${{ matrix.versions }}
