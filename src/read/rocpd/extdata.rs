//! Reads the JSON that rocPD keeps in text columns.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::Value as Json;

#[derive(Deserialize)]
pub struct EventData {
    /// The message is read as bytes, so that broken UTF-8 and raw control characters are repaired instead of refused.
    pub message: Option<ByteBuf>,
    /// The text of a Kokkos instant.
    pub name: Option<Json>,
    pub kfd: Option<Json>,
    /// The bytes that an RCCL call moved, as the sample at its end records them.
    pub transfer_bytes: Option<Json>,
}

/// Returns the pass of a replayed kernel that a counter value is from. The first pass records no number.
pub fn replay_pass(value_data: &[u8]) -> u32 {
    #[derive(Deserialize)]
    struct ValueData {
        replay_pass: u32,
    }
    match value_data {
        b"" | b"{}" => 0,
        json => serde_json::from_slice(json).map_or(0, |data: ValueData| data.replay_pass),
    }
}

/// Collects the values under `json` at any depth, each with its innermost key, since writers nest them differently.
pub fn leaves<'a>(key: &'a str, json: &'a Json, found: &mut Vec<(&'a str, &'a Json)>) {
    match json {
        Json::Null => {}
        // An agent or an address is wrapped in an object with this one key.
        Json::Object(members) => members.iter().for_each(|(inner, value)| {
            leaves(
                if members.len() == 1 && matches!(inner.as_str(), "handle" | "value") { key } else { inner },
                value,
                found,
            )
        }),
        _ => found.push((key, json)),
    }
}

/// Takes only numbers, and only the wanted ones: the rest of an environment may hold secrets.
pub fn numeric_variables(environment: &[u8], wanted: &[&str]) -> BTreeMap<String, u64> {
    let environment: Json = serde_json::from_str(&String::from_utf8_lossy(environment)).unwrap_or_default();
    let number = |value: &Json| value.as_u64().or_else(|| value.as_str()?.trim().parse().ok());
    let value = |name: &str| match environment.get(name)? {
        // rocprofv3 notes which variable it was told to take the rank or the size from.
        Json::String(variable) if name.starts_with("ROCPROF_MPI_") => environment.get(variable),
        value => Some(value),
    };
    wanted.iter().filter_map(|name| Some((name.to_string(), number(value(name)?)?))).collect()
}

/// Returns an address like `0000:c1:00.0`.
pub fn pci_address(agent_data: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct AgentData {
        domain: u32,
        location_id: u32,
    }
    let AgentData { domain, location_id: at } = serde_json::from_slice(agent_data).ok()?;
    (at != 0).then(|| format!("{domain:04x}:{:02x}:{:02x}.{:x}", at >> 8, at >> 3 & 0x1f, at & 7))
}
