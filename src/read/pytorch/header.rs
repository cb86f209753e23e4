//! What a trace says apart from its events. Any of it may come after them, or be absent.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::json_stream::JsonStream;

#[derive(Default)]
pub struct Header {
    /// The time in nanoseconds from which the events' times count.
    pub base: Option<u64>,
    pub host: Option<String>,
    pub job: JobInfo,
    pub devices: Vec<Device>,
    pub is_from_rocprofiler_sdk: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct JobInfo {
    pub rank: Json,
    pub world_size: Json,
    pub pg_config: Groups,
}

/// Some releases wrote an object in place of the list, which does not name the groups.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Groups {
    List(Vec<Group>),
    Other(IgnoredAny),
}

impl Default for Groups {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

#[derive(Deserialize)]
pub struct Group {
    pg_name: String,
    ranks: Ranks,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Ranks {
    List(Vec<u64>),
    Quoted(String),
}

#[derive(Deserialize)]
pub struct Device {
    #[serde(default)]
    id: i64,
    #[serde(default)]
    name: String,
}

pub fn number(value: &Json) -> Option<u64> {
    // Past 2^53, a double has lost digits.
    let whole = || value.as_f64().filter(|real| real.fract() == 0.0 && (0.0..9e15).contains(real));
    value.as_u64().or_else(|| value.as_str()?.parse().ok()).or_else(|| Some(whole()? as u64))
}

impl Header {
    /// Takes the value of one key.
    pub fn read(&mut self, key: &str, stream: &mut JsonStream<'_>) -> Result<()> {
        match key {
            "baseTimeNanoseconds" => {
                let base = number(&stream.owned()?).filter(|base| i64::try_from(*base).is_ok());
                self.base =
                    Some(base.ok_or_else(|| stream.flaw_here(format!("`{key}` is no whole number")))?);
            }
            "host_name" => self.host = stream.owned::<Option<String>>()?.filter(|name| !name.is_empty()),
            "distributedInfo" => self.job = stream.owned::<Option<_>>()?.unwrap_or_default(),
            "deviceProperties" => self.devices = stream.owned::<Option<_>>()?.unwrap_or_default(),
            _ => {
                self.is_from_rocprofiler_sdk |= key == "rocprofiler-sdk_version";
                stream.owned::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    /// With roctracer a device's number is no index among the devices, but a host's GPUs are mostly of one model.
    pub fn model_of(&self, device: i64) -> String {
        let are_alike = self.devices.windows(2).all(|pair| pair[0].name == pair[1].name);
        self.devices
            .iter()
            .find(|listed| are_alike || listed.id == device)
            .map(|listed| listed.name.clone())
            .unwrap_or_default()
    }

    pub fn ranks_of_group(&self, name: &str) -> Option<Vec<u64>> {
        let Groups::List(groups) = &self.job.pg_config else { return None };
        match &groups.iter().find(|group| group.pg_name == name)?.ranks {
            Ranks::List(ranks) => Some(ranks.clone()),
            Ranks::Quoted(text) => serde_json::from_str(text).ok(),
        }
    }
}
