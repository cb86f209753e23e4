//! What `record` and the preloaded library agree on.

/// The environment variable that holds the absolute path of the folder for the logs.
pub const FOLDER_VARIABLE: &str = "ROCPD2OTF2_RECORD_DIR";
