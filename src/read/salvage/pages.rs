//! A database file as numbered pages. See <https://sqlite.org/fileformat2.html>.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::read::sqlite::page::{FILE_HEADER_BYTES, Geometry};

const MAGIC: &[u8] = b"SQLite format 3\0";
const SMALLEST_USABLE_BYTES: usize = 480;
/// SQLite locks the bytes at this offset, and never uses the page that holds them.
const LOCK_OFFSET: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct PageNumber(pub u32);

impl PageNumber {
    /// The root of the schema table, behind the file's header.
    pub const FIRST: Self = Self(1);
    /// This number ends a chain of pages.
    pub const NONE: Self = Self(0);

    pub fn at(bytes: &[u8], offset: usize) -> Option<Self> {
        Some(Self(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?)))
    }
}

pub struct FileHeader {
    bytes: [u8; FILE_HEADER_BYTES],
    pub page_bytes: usize,
    /// The size of a page without what extensions reserve at its end.
    pub usable_bytes: usize,
}

impl FileHeader {
    pub fn read(file: &File) -> Option<Self> {
        let mut bytes = [0; FILE_HEADER_BYTES];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let Geometry { page_bytes, usable_bytes, .. } = Geometry::of(&bytes);
        let is_valid =
            bytes.starts_with(MAGIC) && page_bytes.is_power_of_two() && usable_bytes >= SMALLEST_USABLE_BYTES;
        is_valid.then_some(Self { bytes, page_bytes, usable_bytes })
    }

    /// The header of a plain UTF-8 database with pages like these, none of them free.
    fn fresh(&self, pages: u32) -> [u8; FILE_HEADER_BYTES] {
        let mut bytes = [0; FILE_HEADER_BYTES];
        bytes[..18].copy_from_slice(&self.bytes[..18]);
        bytes[18..24].copy_from_slice(&[1, 1, self.bytes[20], 64, 32, 32]);
        bytes[28..32].copy_from_slice(&pages.to_be_bytes());
        // These two bytes are the schema format and the text encoding.
        bytes[47] = 4;
        bytes[59] = 1;
        bytes
    }
}

pub struct Pages {
    file: File,
    pub header: FileHeader,
    /// The number of pages that the file had when it was opened. Appended pages do not count.
    pub count: u32,
}

impl Pages {
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().read(true).write(true).open(path)?;
        let Some(header) = FileHeader::read(&file) else { return Ok(None) };
        let mut pages = Self { file, header, count: 0 };
        pages.count = pages.present_count()?;
        Ok(Some(pages))
    }

    /// The usable part of a page, or `None` if the file has no such page.
    pub fn read(&self, page: PageNumber) -> io::Result<Option<Vec<u8>>> {
        if !(1..=self.count).contains(&page.0) {
            return Ok(None);
        }
        let mut bytes = vec![0; self.header.usable_bytes];
        self.file.read_exact_at(&mut bytes, self.offset(page))?;
        Ok(Some(bytes))
    }

    pub fn append(&self, mut bytes: Vec<u8>) -> io::Result<PageNumber> {
        let mut page =
            PageNumber(self.present_count()?.checked_add(2).ok_or(io::ErrorKind::FileTooLarge)? - 1);
        if self.offset(page) == LOCK_OFFSET {
            page.0 += 1;
        }
        bytes.resize(self.header.page_bytes, 0);
        self.file.write_all_at(&bytes, self.offset(page))?;
        Ok(page)
    }

    /// Writes `bytes` as the first page, with a fresh file header over their beginning.
    pub fn replace_first(&self, mut bytes: Vec<u8>) -> io::Result<()> {
        bytes[..FILE_HEADER_BYTES].copy_from_slice(&self.header.fresh(self.present_count()?));
        self.file.write_all_at(&bytes, 0)
    }

    /// Returns the unused pages, which may hold deleted rows, and whether that list is known to be complete.
    pub fn free(&self) -> io::Result<(Vec<PageNumber>, bool)> {
        let word = |bytes: &[u8], offset| PageNumber::at(bytes, offset).unwrap_or(PageNumber::NONE);
        let expected = word(&self.header.bytes, 36).0 as usize;
        let mut trunk = word(&self.header.bytes, 32);
        let mut free = Vec::new();
        while free.len() < expected.min(self.count as usize) {
            let Some(bytes) = self.read(trunk)? else { break };
            let listed = word(&bytes, 4).0 as usize;
            if listed > bytes.len() / 4 - 2 {
                break;
            }
            free.push(trunk);
            free.extend((0..listed).map(|index| word(&bytes, 8 + 4 * index)));
            trunk = word(&bytes, 0);
        }
        let is_complete =
            free.len() == expected && trunk == PageNumber::NONE && !free.contains(&PageNumber::NONE);
        Ok((free, is_complete))
    }

    fn present_count(&self) -> io::Result<u32> {
        let count = self.file.metadata()?.len() / self.header.page_bytes as u64;
        Ok(count.try_into().unwrap_or(u32::MAX))
    }

    fn offset(&self, page: PageNumber) -> u64 {
        u64::from(page.0 - 1) * self.header.page_bytes as u64
    }
}
