//! Resolves the ids and text in a row. An id that leads nowhere is counted and gets a placeholder.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;

use super::Lookups;
use super::sqlite::Fields;
use crate::timeline::{Agent, Anomalies, Anomaly, LONGEST_NAME, NameCache, NameId, Names, Symbol, Thread};
use crate::wording::printable;

/// Makes recorded bytes fit for any trace format.
pub fn clean<'a>(bytes: &'a [u8], anomalies: &Anomalies) -> Result<Cow<'a, str>> {
    // Checking is several times faster than the lossy conversion of valid text.
    let mut text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    if text.contains('\0') {
        text = text.replace('\0', "\u{fffd}").into();
    }
    if let Cow::Owned(_) = text {
        anomalies.note(Anomaly::InvalidText);
    }
    let (len, limit) = (HumanBytes(text.len() as u64), LONGEST_NAME >> 20);
    ensure!(
        text.len() <= LONGEST_NAME,
        "a name is {len} long, but the limit is {limit} MiB: {}",
        printable(&text)
    );
    Ok(text)
}

pub struct Decoder<'a> {
    pub lookups: &'a Lookups,
    pub anomalies: &'a Anomalies,
    names: NameCache<'a>,
}

impl<'a> Decoder<'a> {
    pub fn new(lookups: &'a Lookups, names: &'a Names, anomalies: &'a Anomalies) -> Self {
        Self { lookups, anomalies, names: NameCache::new(names) }
    }

    pub fn text(&mut self, bytes: &[u8]) -> Result<NameId> {
        Ok(self.names.intern(&clean(bytes, self.anomalies)?))
    }

    #[cold]
    pub fn placeholder(&mut self, what: &str, id: Option<i64>) -> NameId {
        self.anomalies.note(Anomaly::DanglingId);
        self.names.intern(&format!("<unknown {what} {}>", id.map_or("NULL".into(), |id| id.to_string())))
    }

    #[inline(always)]
    pub fn name(&mut self, fields: &mut Fields<'_>) -> Result<NameId> {
        if self.lookups.is_views {
            return self.text(fields.bytes());
        }
        let Some(id) = fields.integer() else { return Ok(NameId::EMPTY) };
        Ok(self.lookups.strings.get(&id).copied().unwrap_or_else(|| self.placeholder("string", Some(id))))
    }

    #[inline(always)]
    pub fn thread(&self, fields: &mut Fields<'_>) -> Thread {
        let Some(id) = fields.integer() else { return Thread::None };
        if self.lookups.is_views {
            return Thread::Known(id);
        }
        self.lookups
            .threads
            .get(&id)
            .map_or_else(|| self.dangling(Thread::Dangling(id)), |tid| Thread::Known(*tid))
    }

    #[inline(always)]
    pub fn agent(&self, fields: &mut Fields<'_>) -> Agent {
        let Some(id) = fields.integer() else { return Agent::None };
        self.lookups
            .agents
            .get(&id)
            .map_or_else(|| self.dangling(Agent::Dangling(id)), |index| Agent::Known(*index))
    }

    /// In a view this takes the name and three register counts.
    #[inline(always)]
    pub fn symbol(&mut self, fields: &mut Fields<'_>) -> Result<Symbol> {
        if self.lookups.is_views {
            let display_name = self.text(fields.bytes())?;
            return Ok(Symbol {
                display_name,
                registers: super::lookups::registers(fields),
                ..Symbol::default()
            });
        }
        let id = fields.integer();
        let known = id.and_then(|id| self.lookups.symbols.get(&id).copied());
        Ok(known
            .unwrap_or_else(|| Symbol { display_name: self.placeholder("kernel", id), ..Symbol::default() }))
    }

    #[cold]
    pub fn dangling<T>(&self, stand_in: T) -> T {
        self.anomalies.note(Anomaly::DanglingId);
        stand_in
    }
}
