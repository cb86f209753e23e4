# The linters, the tests, the packages and the judges that need nothing outside the repository.
name: Checks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    # .ci/run installs Debian's packages.
    container:
      image: rust:1.95-bookworm
      # A judge gives MPI's ranks host names and clocks of their own, which takes namespaces.
      options: --cap-add SYS_ADMIN --cap-add SYS_TIME --security-opt apparmor=unconfined
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup component add clippy rustfmt
      - run: .ci/run --short
