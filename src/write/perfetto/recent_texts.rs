//! Numbers the texts that travel with a lane's spans, of which there may be millions.

use anyhow::Result;

use crate::support::id::{Id, id};
use crate::support::spill::Texts;

/// This holds thousands of texts, and is small enough for each thread to have a few tables.
const REMEMBERED_BYTES: usize = 1 << 20;
/// The table needs this much for each text besides its letters.
const BYTES_PER_TEXT: usize = 32;

id!(RememberedId);

/// A table that forgets everything when it is full. A text that comes again then gets a fresh number.
pub struct RecentTexts {
    remembered: Texts<RememberedId>,
    bytes: usize,
    forgotten: usize,
}

pub struct TextNumber {
    pub number: usize,
    /// Whether the number must still be defined.
    pub is_fresh: bool,
}

impl RecentTexts {
    pub fn new() -> Self {
        Self { remembered: Texts::new(None), bytes: 0, forgotten: 0 }
    }

    #[inline]
    pub fn number(&mut self, text: &str) -> Result<TextNumber> {
        let known = self.remembered.len();
        let index = self.remembered.intern(text)?.index();
        let numbered = TextNumber { number: self.forgotten + index, is_fresh: index == known };
        if numbered.is_fresh {
            self.bytes += text.len() + BYTES_PER_TEXT;
        }
        if self.bytes > REMEMBERED_BYTES {
            *self = Self { forgotten: self.forgotten + self.remembered.len(), ..Self::new() };
        }
        Ok(numbered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_and_a_number_never_stands_for_two_texts() {
        let mut texts = RecentTexts::new();
        let mut defined = Vec::new();
        for count in 0..20_000 {
            for text in [format!("{count:0200}"), "step".into()] {
                let TextNumber { number, is_fresh } = texts.number(&text).unwrap();
                if is_fresh {
                    defined.push(text.clone());
                }
                assert_eq!(defined[number], text);
            }
            assert!(texts.remembered.held_bytes() <= REMEMBERED_BYTES as u64);
        }
        assert_eq!(defined.iter().filter(|text| *text == "step").count(), 5);
    }
}
