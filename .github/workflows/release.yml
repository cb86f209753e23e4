# Builds the tarball, the wheel and the source package. A tag such as v0.1.0 also gets a draft release that holds them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component llvm-tools
      - name: Build
        run: |
          scripts/wheel
          mkdir packages
          cp target/dist/*.tar.gz target/dist/python/* packages
          cd packages
          sha256sum -- * >../SHA256SUMS
          mv ../SHA256SUMS .
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -e "packages/rocpd2otf2-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Convert with the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --no-index packages/*.whl
          "$RUNNER_TEMP/venv/bin/rocpdconv" -i fixtures/demo.db -d "$RUNNER_TEMP/traces"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
