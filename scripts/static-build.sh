# shellcheck shell=bash disable=SC2034
# The settings of the static build. scripts/release and scripts/wheel both source them, and so share one compilation.

# Naming the target keeps the flags below away from build scripts.
host=$(rustc --print host-tuple)
target_dir=$(cargo metadata --format-version 1 --no-deps | python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])')
dist=$target_dir/dist
mkdir -p "$dist"

build=(cargo build --locked --profile packaged --features bundled --target "$host")
static_flags="${RUSTFLAGS:-} -C target-feature=+crt-static"
# scripts/profile-for-optimiser writes this file.
optimiser_profile=$target_dir/instrumented/merged.profdata
optimised_flags="$static_flags -C profile-use=$optimiser_profile"
