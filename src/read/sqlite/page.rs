//! Checks that a page of a b-tree accounts for all its bytes. See <https://sqlite.org/fileformat2.html>.
//!
//! SQLite believes a page's count of cells. With one bit of it cleared, it passes over rows or whole subtrees
//! in silence. But their cells are still there, and nothing accounts for them any more.

pub const FILE_HEADER_BYTES: usize = 100;
const INTERIOR_OF_INDEX: u8 = 2;
pub const INTERIOR_OF_TABLE: u8 = 5;
const LEAF_OF_INDEX: u8 = 10;
pub const LEAF_OF_TABLE: u8 = 13;
pub const SMALLEST_CELL_BYTES: usize = 4;
const PAGE_NUMBER_BYTES: usize = 4;

/// What the header of a database says about its pages.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub page_bytes: usize,
    /// The size of a page without what extensions reserve at its end.
    pub usable_bytes: usize,
    has_pointer_maps: bool,
}

impl Geometry {
    pub fn of(header: &[u8; FILE_HEADER_BYTES]) -> Self {
        let page_bytes = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 65_536,
            bytes => usize::from(bytes),
        };
        let usable_bytes = page_bytes.saturating_sub(header[20].into());
        Self { page_bytes, usable_bytes, has_pointer_maps: header[52..56] != [0; 4] }
    }

    /// Whether what was read at `offset` of a file is a page of a b-tree, and is damaged.
    pub fn shows_damage(self, bytes: &[u8], offset: u64, file_bytes: u64) -> bool {
        let page_bytes = self.page_bytes as u64;
        if bytes.len() != self.page_bytes
            || !offset.is_multiple_of(page_bytes)
            || self.usable_bytes <= FILE_HEADER_BYTES * 2
        {
            return false;
        }
        let start = if offset == 0 { FILE_HEADER_BYTES } else { 0 };
        // A page that continues a long row begins with the number of the next one.
        let first_word = u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        let may_be_overflow = offset != 0 && u64::from(first_word) <= file_bytes / page_bytes;
        let is_of_tree =
            matches!(bytes[start], INTERIOR_OF_INDEX | INTERIOR_OF_TABLE | LEAF_OF_INDEX | LEAF_OF_TABLE);
        is_of_tree
            && !may_be_overflow
            && !self.may_be_pointer_map(offset / page_bytes)
            && check(&bytes[..self.usable_bytes], start).is_none()
    }

    /// Each pointer map is followed by the pages that it maps. It is one page later if it would hold the lock bytes.
    fn may_be_pointer_map(self, pages_before: u64) -> bool {
        let period = self.usable_bytes as u64 / 5 + 1;
        self.has_pointer_maps && pages_before > 0 && (pages_before - 1) % period < 2
    }
}

/// Returns `None` unless cells, free blocks and fragments add up to the content area.
fn check(page: &[u8], start: usize) -> Option<()> {
    let kind = page[start];
    let header_bytes = if matches!(kind, LEAF_OF_INDEX | LEAF_OF_TABLE) { 8 } else { 12 };
    let content_start = match short(page, start + 5)? {
        0 => 65_536,
        offset => offset,
    };
    let pointers_start = start + header_bytes;
    let pointers =
        page.get(..content_start)?.get(pointers_start..pointers_start + 2 * short(page, start + 3)?)?;

    let mut accounted = usize::from(page[start + 7]);
    for pointer in pointers.as_chunks().0 {
        let offset = usize::from(u16::from_be_bytes(*pointer));
        let bytes = cell_bytes(kind, page.get(offset..)?, page.len())?;
        if offset < content_start || offset + bytes > page.len() {
            return None;
        }
        accounted += bytes;
    }
    let mut free_block = short(page, start + 1)?;
    while free_block != 0 {
        accounted += short(page, free_block + 2)?;
        free_block = short(page, free_block).filter(|next| *next == 0 || *next > free_block)?;
    }
    (content_start + accounted == page.len()).then_some(())
}

#[inline(always)]
fn cell_bytes(kind: u8, cell: &[u8], usable_bytes: usize) -> Option<usize> {
    let mut length = if matches!(kind, LEAF_OF_INDEX | LEAF_OF_TABLE) { 0 } else { PAGE_NUMBER_BYTES };
    let (payload_bytes, taken) = varint(cell.get(length..)?)?;
    length += taken;
    let most_local_bytes = match kind {
        // In this kind of cell the number was the key, and there is no payload.
        INTERIOR_OF_TABLE => return Some(length),
        LEAF_OF_TABLE => {
            length += varint(cell.get(length..)?)?.1;
            most_local_bytes_of_row(usable_bytes)
        }
        _ => (usable_bytes - 12) * 64 / 255 - 23,
    };
    let payload_bytes = usize::try_from(payload_bytes).ok()?;
    length += local_bytes(payload_bytes, most_local_bytes, usable_bytes);
    if payload_bytes > most_local_bytes {
        length += PAGE_NUMBER_BYTES;
    }
    Some(length.max(SMALLEST_CELL_BYTES))
}

pub fn most_local_bytes_of_row(usable_bytes: usize) -> usize {
    usable_bytes - 35
}

/// How much of a payload stays in its page, by the formula of the file format.
#[inline(always)]
pub fn local_bytes(payload_bytes: usize, most: usize, usable_bytes: usize) -> usize {
    if payload_bytes <= most {
        return payload_bytes;
    }
    let least = (usable_bytes - 12) * 32 / 255 - 23;
    let filling_the_chain = least + (payload_bytes - least) % (usable_bytes - 4);
    if filling_the_chain <= most { filling_the_chain } else { least }
}

#[inline(always)]
pub fn short(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(offset..)?.first_chunk()?).into())
}

/// Returns a number of up to nine bytes, and how many bytes it took.
#[inline(always)]
pub fn varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0;
    for (index, byte) in bytes.iter().enumerate() {
        if index == 8 {
            return Some((value << 8 | u64::from(*byte), 9));
        }
        value = value << 7 | u64::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some((value, index + 1));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use rusqlite::Connection;

    use super::*;

    /// Makes a database by random edits, so that it has free blocks, fragments, overflow pages and indexes.
    fn database(settings: &str) -> Vec<u8> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let connection = Connection::open(&file).unwrap();
        connection.execute_batch(settings).unwrap();
        connection
            .execute_batch(
                "PRAGMA synchronous = OFF; CREATE TABLE t (text); CREATE INDEX i ON t (text); BEGIN",
            )
            .unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3_000 {
            let longest = if random.u8(..20) == 0 { 3_000 } else { 30 };
            let text = "\r\u{5}".repeat(random.usize(..longest));
            connection
                .execute("REPLACE INTO t (rowid, text) VALUES (?1, ?2)", (random.i64(-800..800), text))
                .unwrap();
        }
        connection.execute_batch("COMMIT").unwrap();
        std::fs::read(&file).unwrap()
    }

    #[test]
    fn no_page_of_a_sound_file_looks_damaged_but_any_other_count_of_cells_does() {
        for settings in [
            "PRAGMA page_size = 512",
            "PRAGMA page_size = 65536",
            "PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL",
        ] {
            let file = database(settings);
            let geometry = Geometry::of(file.first_chunk().unwrap());
            for (number, page) in (0..).zip(file.chunks(geometry.page_bytes)) {
                let shows_damage = |page: &[u8]| {
                    geometry.shows_damage(page, number * geometry.page_bytes as u64, file.len() as u64)
                };
                assert!(!shows_damage(page), "{settings}: page {number}");
                if matches!(page[0], INTERIOR_OF_TABLE | LEAF_OF_TABLE)
                    && !geometry.may_be_pointer_map(number)
                {
                    for bit in 0..16 {
                        let mut damaged = page.to_vec();
                        damaged[3 + bit / 8] ^= 1 << (bit % 8);
                        assert!(shows_damage(&damaged), "{settings}: page {number}, bit {bit}");
                    }
                }
            }
        }
    }
}
