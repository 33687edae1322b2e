name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  nox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", sessions: tests-3.11 }
          - { python: "3.12", sessions: tests-3.12 }
          - { python: "3.13", sessions: tests-3.13 }
          - { python: "3.11", sessions: lowest }
          - { python: "3.11", sessions: lint types layers docs }
    env:
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "nox[uv]"
      - run: nox -s ${{ matrix.sessions }}
