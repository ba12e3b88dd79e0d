# numerics/linking.py overrides private members of Numba. This shows whether its bound in pyproject.toml can be raised.
name: Newest Numba

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14" # the newest Numba may have dropped the oldest Python
      - run: make test-newest-numba
