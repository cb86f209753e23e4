//! Raw declarations for the part of the OTF2 C library that writes and reads GPU traces.
//!
//! The build script links an installed OTF2 3.0 or later (`OTF2_DIR`, `otf2-config`, pkg-config). Failing
//! that, or with the feature `bundled`, it compiles the sources in `OTF2_SRC` or downloads them with pip.
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[cfg(not(feature = "bindgen"))]
include!("bindings.rs");
#[cfg(feature = "bindgen")]
include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

/// The version of the library that was built against.
pub const VERSION: &str = env!("OTF2_SYS_VERSION");

/// Where that library came from: `installed` or `bundled`.
pub const ORIGIN: &str = env!("OTF2_SYS_ORIGIN");
