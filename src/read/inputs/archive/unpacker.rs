//! Goes through the layers of an archive down to its databases.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

use super::budget::Allowance;
use super::compression::{Codec, StreamEnd};
use super::content::{FileType, Head};
use super::haul::{Extract, Haul, Loss, Unpacked, in_message, shown};
use super::member::{ArchiveMember, BY_HAND, Flaw};
use super::stream::Stream;
use super::{tar, zip};
use crate::read::inputs::file::InputFile;
use crate::read::inputs::file_names::{self, COMPANION_ENDINGS};
use crate::read::inputs::scratch::Scratch;
use crate::support::paths::with_ending;
use crate::support::stop::Stop;

/// A zip of each node's `.tar.gz` of compressed databases has four layers. An archive can also hold itself.
const MOST_LAYERS: usize = 6;
const CHUNK_BYTES: usize = 256 << 10;

/// The databases in a compressed file or an archive, or `None` if the file is neither.
///
/// With `salvage`, a flaw is a loss instead of an error, and whatever is known to be exact is kept. The last
/// database may then be cut off.
pub fn unpack(
    path: &Path,
    file: &InputFile,
    scratch: &Scratch,
    salvage: bool,
    stop: &Stop,
) -> Result<Option<Vec<Unpacked>>> {
    // Whoever opens it as a database says why it cannot be read. Opening a pipe would wait for a writer.
    let head = path.is_file().then(|| Head::read(File::open(path)?));
    let content = match head.and_then(Result::ok).map(|head| head.content()) {
        None | Some(FileType::Database | FileType::Other) => return Ok(None),
        Some(content) => content,
    };
    let budget = Allowance::new(stop);
    let mut unpacker = Unpacker {
        file,
        scratch,
        salvage,
        budget: &budget,
        haul: Haul::default(),
        latest_member: PathBuf::new(),
    };
    unpacker.open(path, Path::new(""), content)?;
    if unpacker.haul.pieces.iter().any(|piece| piece.member.as_os_str().is_empty()) {
        unpacker.open_companions(path)?;
    }
    unpacker.haul.finish(file, scratch, salvage).map(Some)
}

/// A file, a member, or what one of them decodes to.
#[derive(Clone, Copy)]
struct Item<'a> {
    /// See [`Extract::member`].
    member: &'a Path,
    /// The name that says what it is.
    name: &'a Path,
    declared_bytes: Option<u64>,
    layers: usize,
}

impl Item<'_> {
    fn has_promising_name(self) -> bool {
        file_names::names_a_database(self.name)
            || file_names::names_a_companion(self.name)
            || file_names::names_an_archive(self.name)
    }

    /// How a message calls it. The file's own name comes before every message.
    fn subject(self) -> String {
        if self.member.as_os_str().is_empty() {
            "the file".into()
        } else {
            format!("its member {}", in_message(self.member))
        }
    }
}

#[derive(PartialEq)]
enum Interest {
    Wanted,
    /// The first bytes were enough, and damage in the rest does not matter.
    PassedOver,
}

struct Unpacker<'a> {
    file: &'a InputFile,
    scratch: &'a Scratch,
    salvage: bool,
    budget: &'a Allowance,
    haul: Haul,
    /// Says where a flaw was met.
    latest_member: PathBuf,
}

impl Unpacker<'_> {
    fn open(&mut self, path: &Path, member: &Path, content: FileType) -> Result<()> {
        let file = File::open(path).context("cannot open the file")?;
        self.budget.add_file(file.metadata().context("cannot read the file")?.len());
        let mut stream = Stream::packed(&file, self.budget);
        let item = Item { member, name: path, declared_bytes: None, layers: 0 };
        let outcome = match content {
            FileType::Tar => self.take_tar(item, &mut stream, Some(&file)),
            FileType::Zip => self.take_zip(item, &mut stream),
            _ => self.take(item, &mut stream).map(drop),
        };
        if let Some(fault) = stream.into_fault() {
            return Err(fault).context("cannot read the file");
        }
        outcome?;
        self.budget.check()
    }

    /// `gzip run.db*` leaves `run.db-wal.gz` beside `run.db.gz`, and `gzip run.db` leaves `run.db-wal`.
    fn open_companions(&mut self, path: &Path) -> Result<()> {
        let plain = file_names::without_compression(path);
        for ending in COMPANION_ENDINGS {
            let loose = with_ending(&plain, ending);
            let packed = loose.with_added_extension(path.extension().unwrap_or_default());
            if packed.is_file() {
                self.open(&packed, Path::new(ending), FileType::Other)?;
            } else if loose.is_file() && !plain.exists() {
                self.open(&loose, Path::new(ending), FileType::Other)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, item: Item<'_>, reader: &mut dyn Read) -> Result<Interest> {
        self.budget.check()?;
        ensure!(item.layers <= MOST_LAYERS, "it is packed in more than {MOST_LAYERS} layers\n{BY_HAND}");
        let head = Head::read(&mut *reader)?;
        let mut whole = head.0.as_slice().chain(reader);
        match head.content() {
            FileType::Compressed(compression) => return self.take_compressed(item, compression, &mut whole),
            FileType::Tar => self.take_tar(item, &mut whole, None)?,
            // A zip has to be copied to be read, and a model's checkpoint is a large one under another name.
            FileType::Zip
                if item.member.as_os_str().is_empty() || file_names::names_an_archive(item.name) =>
            {
                let copy = self.store(item, &mut whole)?;
                let file = File::open(&copy.path).map_err(|error| self.scratch.write_error(error))?;
                self.take_zip(item, file)?;
            }
            FileType::Database => {
                // The header of a database that is to be salvaged may promise anything.
                let own_bytes = head.database_bytes().filter(|_| !self.salvage);
                self.check_size(item, item.declared_bytes.or(own_bytes))?;
                let piece = self.store(item, &mut whole)?;
                let is_whole =
                    item.declared_bytes.or(head.database_bytes()).is_none_or(|bytes| piece.bytes >= bytes);
                self.haul.pieces.push(Extract { is_database: true, is_whole, ..piece });
            }
            _ if file_names::names_a_companion(item.name) => {
                self.check_size(item, item.declared_bytes)?;
                let piece = self.store(item, &mut whole)?;
                self.haul.pieces.push(piece);
            }
            // It will be refused like the same file in a folder, and its first bytes are enough for that.
            _ if file_names::names_a_database(item.name) => {
                let piece = self.store(item, &mut head.0.as_slice())?;
                self.haul.pieces.push(Extract { is_database: true, is_whole: false, ..piece });
            }
            _ if item.has_promising_name() => {}
            _ => return Ok(Interest::PassedOver),
        }
        Ok(Interest::Wanted)
    }

    fn take_compressed(
        &mut self,
        item: Item<'_>,
        compression: Codec,
        packed: &mut dyn Read,
    ) -> Result<Interest> {
        let mark = self.haul.mark();
        let ending = StreamEnd::default();
        let decoder = compression.decoder(ending.watch(packed)).context("cannot start to decompress it")?;
        let mut stream = Stream::decoded(decoder, self.budget);
        let inner = Item { declared_bytes: None, layers: item.layers + 1, ..item };
        let interest = self.take(inner, &mut stream)?;
        if interest == Interest::Wanted {
            stream.drain();
        } else if item.layers > 0 || !self.file.is_named {
            return Ok(interest);
        }
        let fault = stream.into_fault();
        let ends_early = fault.as_ref().is_some_and(|fault| fault.kind() == ErrorKind::UnexpectedEof);
        let is_cut = ends_early && !ending.is_zeroed();
        match fault {
            None => {}
            // A tar inside has noticed the cut already.
            Some(_) if is_cut && self.haul.has_lost_since(mark) => {}
            Some(_) if is_cut => self.lose(item, Flaw::CutOff, "whatever followed is lost"),
            // The checksum comes last, so the damage may be anywhere before it.
            Some(fault) => {
                self.haul.discard_since(mark);
                self.lose(
                    item,
                    Flaw::damaged(fault),
                    "nothing that it holds can be trusted, and all is left out",
                );
            }
        }
        Ok(interest)
    }

    fn take_tar(&mut self, item: Item<'_>, reader: &mut dyn Read, file: Option<&File>) -> Result<()> {
        if let Some(flaw) = tar::walk(reader, file, &mut |member| self.take_member(item, member).map(drop))? {
            self.lose(item, flaw, "whatever followed is lost");
        }
        Ok(())
    }

    fn take_zip(&mut self, item: Item<'_>, reader: impl Read + Seek) -> Result<()> {
        if let Some(flaw) = zip::walk(reader, &mut |member| self.take_zip_member(item, member))? {
            self.lose(item, flaw, "its members are left out");
        }
        Ok(())
    }

    /// Each member of a zip has a checksum of its own.
    fn take_zip_member(&mut self, archive: Item<'_>, member: ArchiveMember<'_>) -> Result<()> {
        let mark = self.haul.mark();
        let mut stream = Stream::decoded(member.reader, self.budget);
        let interest = self.take_member(archive, ArchiveMember { reader: &mut stream, ..member })?;
        if interest == Interest::PassedOver {
            return Ok(());
        }
        stream.drain();
        let Some(fault) = stream.into_fault() else { return Ok(()) };
        let subject = Item { member: &archive.member.join(member.name), ..archive }.subject();
        if fault.kind() == ErrorKind::Unsupported {
            bail!("{subject} cannot be unpacked: {fault}\n{BY_HAND}");
        }
        self.haul.discard_since(mark);
        let fault = format!("{subject} {}", Flaw::damaged(fault));
        self.haul.losses.push(Loss { fault, consequence: "it is left out" });
        Ok(())
    }

    fn take_member(&mut self, archive: Item<'_>, member: ArchiveMember<'_>) -> Result<Interest> {
        if file_names::names_mac_attributes(member.name) {
            return Ok(Interest::PassedOver);
        }
        let path = archive.member.join(member.name.strip_prefix("/").unwrap_or(member.name));
        self.latest_member.clone_from(&path);
        let item = Item {
            member: &path,
            name: member.name,
            declared_bytes: Some(member.bytes),
            layers: archive.layers + 1,
        };
        self.take(item, member.reader)
    }

    fn check_size(&self, item: Item<'_>, bytes: Option<u64>) -> Result<()> {
        let Some(bytes) = bytes else { return Ok(()) };
        self.budget.check_declared(bytes)?;
        self.scratch.check_room(bytes, &shown(&self.file.shown, item.member))
    }

    fn store(&self, item: Item<'_>, reader: &mut dyn Read) -> Result<Extract> {
        let write_error = |error| self.scratch.write_error(error);
        let path = TempPath::try_from_path(self.scratch.new_path()?).map_err(write_error)?;
        let mut file = File::create_new(&path).map_err(write_error)?;
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let mut bytes = 0;
        while reader.take(CHUNK_BYTES as u64).read_to_end(&mut chunk)? > 0 {
            self.budget.count_written(chunk.len() as u64);
            self.budget.check()?;
            file.write_all(&chunk).map_err(write_error)?;
            bytes += chunk.len() as u64;
            chunk.clear();
        }
        Ok(Extract { member: item.member.to_owned(), path, bytes, is_database: false, is_whole: true })
    }

    fn lose(&mut self, item: Item<'_>, flaw: Flaw, consequence: &'static str) {
        let mut fault = format!("{} {flaw}", item.subject());
        if self.latest_member != item.member && self.latest_member.starts_with(item.member) {
            fault += &format!(" in or after {}", in_message(&self.latest_member));
        }
        self.haul.losses.push(Loss { fault, consequence });
    }
}
