# Copy to .github/workflows, and commit mkldoctor.pyz as .github/mkldoctor.pyz.
# For a conda or pixi project, set up that tool in place of uv, and name environment.yml or pixi.lock.
name: mkldoctor

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  preinstall:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Get the project's Python
        run: uv python install
      - name: Judge the lock file
        run: python3 .github/mkldoctor.pyz preinstall --format sarif uv.lock > mkldoctor.sarif
      - name: Show the findings on the manifest
        if: ${{ !cancelled() && hashFiles('mkldoctor.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: mkldoctor.sarif
          category: mkldoctor
