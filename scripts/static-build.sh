# shellcheck shell=bash disable=SC2034
# The settings of the static build. scripts/release and scripts/wheel both source them, and so share one compilation.

export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"

# Naming the target keeps the static flag away from build scripts.
host=$(rustc --print host-tuple)
target_dir=$(cargo metadata --format-version 1 --no-deps | python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])')
dist=$target_dir/dist
mkdir -p "$dist"
