//! Makes recorded bytes fit for any trace format.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;

use crate::model::{Anomalies, Anomaly, LONGEST_NAME};
use crate::support::text::printable;
use crate::support::text::without_nul;

#[inline]
pub fn clean<'a>(bytes: &'a [u8], anomalies: &Anomalies) -> Result<Cow<'a, str>> {
    // Checking is several times faster than the lossy conversion of valid text.
    let mut text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    if text.contains('\0') {
        text = without_nul(&text).into();
    }
    if let Cow::Owned(_) = text {
        anomalies.note(Anomaly::InvalidText);
    }
    ensure!(
        text.len() <= LONGEST_NAME,
        "a name is {} long, but the limit is {} MiB: {}",
        HumanBytes(text.len() as u64),
        LONGEST_NAME >> 20,
        printable(&text)
    );
    Ok(text)
}
