name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    # nvcc and NCCL, without a GPU.
    container: nvidia/cuda:13.0.1-devel-ubuntu24.04
    timeout-minutes: 60
    steps:
      - name: Install the tools
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends \
            bzip2 ca-certificates clang-14 clang-tidy-14 cmake curl g++-12 git pkg-config python3-pip
          for tool in gcc-12 g++-12 clang++-14 clang-tidy-14; do ln -s "/usr/bin/$tool" "/usr/local/bin/${tool%-*}"; done
          echo CXX=g++ >> "$GITHUB_ENV"
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
