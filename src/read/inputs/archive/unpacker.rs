//! Goes through the layers of an archive down to its captures.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

use super::allowance::{Allowance, SharedAllowance};
use super::member::{ArchiveMember, BY_HAND, Flaw};
use super::stream::Stream;
use super::unpacked_files::{Loss, StoredMember, Unpacked, UnpackedFiles, UnpackedSoFar, in_message, shown};
use super::{tar, zip};
use crate::read::inputs::compression::{Codec, StreamEnd, is_out_of_memory};
use crate::read::inputs::content::{Content, Head};
use crate::read::inputs::file::InputFile;
use crate::read::inputs::file_kind::FileKinds;
use crate::read::inputs::file_names::{self, COMPANION_ENDINGS};
use crate::read::inputs::not_a_capture::NotACapture;
use crate::support::error::ErrorKind::Resources;
use crate::support::error::ends_the_conversion;
use crate::support::paths::with_ending;
use crate::support::scratch::Scratch;
use crate::support::stop::Stop;
use crate::support::text::escaped;

/// A zip of each node's `.tar.gz` of compressed databases has four layers. An archive can also hold itself.
const MOST_LAYERS: usize = 6;
const CHUNK_BYTES: usize = 256 << 10;
/// What making a file counts as, so that the limit on size also holds against millions of tiny members.
const BYTES_FOR_A_FILE: u64 = 64 << 10;

/// What all archives of a conversion share.
pub struct Unpacking<'a> {
    pub kinds: &'a FileKinds,
    pub scratch: &'a Scratch,
    pub allowance: &'a SharedAllowance,
    /// Whether a flaw is a loss instead of an error. Whatever is known to be exact is then kept, and the last
    /// capture may be cut off.
    pub salvage: bool,
    pub stop: &'a Stop,
}

impl Unpacking<'_> {
    /// Returns the captures in a compressed file or an archive, or else the file itself.
    pub fn unpack(&self, path: &Path, file: &InputFile) -> Result<UnpackedFiles> {
        let name = Path::new(&file.shown);
        let head = Head::of(path);
        if let Some(cause) = head.as_ref().ok().and_then(|head| self.kinds.refusal(name, head)) {
            bail!(cause);
        }
        let content = head.ok().map(|head| self.kinds.content(&head));
        let Some(content) = content.filter(|content| content.is_packed()) else {
            // A file of no kind goes to the first source, which says why it cannot be read.
            let kind = match content {
                Some(Content::Capture(kind)) => kind,
                _ => self.kinds.known_by_name(name).unwrap_or(0),
            };
            let shown = file.shown.clone();
            let itself =
                Unpacked { path: path.into(), shown, is_named: file.is_named, kind, losses: Vec::new() };
            return Ok(UnpackedFiles { captures: vec![itself], passed_over: Vec::new() });
        };

        let is_wanted = file.is_named || self.kinds.known_by_name(name).is_some();
        let allowance = Allowance::new(self.allowance, self.stop, !is_wanted);
        let mut unpacker = Unpacker {
            shared: self,
            file,
            allowance: &allowance,
            so_far: UnpackedSoFar::default(),
            is_wanted,
            latest_member: PathBuf::new(),
        };
        let outcome = unpacker.open_with_companions(path, content);
        if !unpacker.is_wanted {
            unpacker.so_far.pass_over_stored(self.kinds);
        }
        let Unpacker { so_far, is_wanted, .. } = unpacker;
        match outcome.and_then(|()| so_far.finish(file, self.scratch, self.salvage && is_wanted)) {
            Ok(files) if files.captures.is_empty() && files.passed_over.is_empty() => {
                let cause = "it holds no capture";
                bail!(match file_names::names_an_archive(name) {
                    true => NotACapture::noted(cause),
                    false => NotACapture::suspect_if(self.kinds.names_a_capture(name), cause),
                })
            }
            // A job's folder also holds checkpoints and data sets, some of them half written.
            Err(error) if !is_wanted && !ends_the_conversion(&error) && !error.is::<NotACapture>() => {
                bail!(NotACapture::suspect_if(self.kinds.names_an_input(name), format!("{error:#}")))
            }
            outcome => outcome,
        }
    }
}

/// A file, a member, or what one of them decodes to.
#[derive(Clone, Copy)]
struct Item<'a> {
    /// See [`StoredMember::member`].
    member: &'a Path,
    /// The name whose ending says what the item is.
    name: &'a Path,
    declared_bytes: Option<u64>,
    layers: usize,
}

impl Item<'_> {
    fn has_promising_name(self, kinds: &FileKinds) -> bool {
        kinds.names_an_input(self.name) || file_names::names_a_companion(self.name)
    }

    /// What a message calls the item. The name of the input file already comes before every message.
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
    shared: &'a Unpacking<'a>,
    file: &'a InputFile,
    allowance: &'a Allowance<'a>,
    so_far: UnpackedSoFar,
    /// Whether the file was named, or has shown a capture. Only then is a flaw in it an error.
    is_wanted: bool,
    /// The member that was begun last, so that a message can say where a flaw was met.
    latest_member: PathBuf,
}

impl Unpacker<'_> {
    fn open_with_companions(&mut self, path: &Path, content: Content) -> Result<()> {
        self.open(path, Path::new(""), content)?;
        let is_only_compressed = self.so_far.stored.iter().any(|stored| stored.member.as_os_str().is_empty());
        if is_only_compressed { self.open_companions(path) } else { Ok(()) }
    }

    fn open(&mut self, path: &Path, member: &Path, content: Content) -> Result<()> {
        let file = File::open(path).context("cannot open the file")?;
        self.allowance.add_file(file.metadata().context("cannot read the file")?.len());
        let mut stream = Stream::packed(&file, self.allowance);
        let name = if member.as_os_str().is_empty() { Path::new(&self.file.shown) } else { path };
        let item = Item { member, name, declared_bytes: None, layers: 0 };
        let outcome = match content {
            Content::Tar => self.take_tar(item, &mut stream, Some(&file)),
            Content::Zip => self.take_zip(item, &mut stream),
            _ => self.take(item, &mut stream).map(drop),
        };
        if let Some(fault) = stream.into_fault() {
            return Err(fault).context("cannot read the file");
        }
        self.allowance.check().and(outcome)
    }

    /// `gzip run.db*` leaves `run.db-wal.gz` beside `run.db.gz`, and `gzip run.db` leaves `run.db-wal`.
    fn open_companions(&mut self, path: &Path) -> Result<()> {
        let plain = file_names::without_compression(path);
        for ending in COMPANION_ENDINGS {
            let loose = with_ending(&plain, ending);
            let packed = loose.with_added_extension(path.extension().unwrap_or_default());
            if packed.is_file() {
                self.open(&packed, Path::new(ending), Content::Other)?;
            } else if loose.is_file() && !plain.exists() {
                self.open(&loose, Path::new(ending), Content::Other)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, item: Item<'_>, reader: &mut dyn Read) -> Result<Interest> {
        self.allowance.check()?;
        ensure!(item.layers <= MOST_LAYERS, "it is packed in more than {MOST_LAYERS} layers\n{BY_HAND}");
        let head = Head::read(&mut *reader)?;
        let kinds = self.shared.kinds;
        let content = kinds.content(&head);
        let mut whole = head.0.as_slice().chain(reader);
        if let Some(cause) = kinds.refusal(item.name, &head) {
            if item.member.as_os_str().is_empty() {
                // A compressed file that is cut off early decodes to nothing, and that is the better explanation.
                ensure!(content == Content::Empty, cause);
            } else if cause.is_suspect() || item.has_promising_name(kinds) {
                self.so_far.passed_over.push((item.member.into(), cause));
            }
            return Ok(if item.has_promising_name(kinds) { Interest::Wanted } else { Interest::PassedOver });
        }
        match content {
            Content::Compressed(codec) => return self.take_compressed(item, codec, &mut whole),
            Content::Tar => self.take_tar(item, &mut whole, None)?,
            // A zip has to be copied to be read, and a model's checkpoint is a large one under another name.
            Content::Zip if item.member.as_os_str().is_empty() || file_names::names_an_archive(item.name) => {
                self.allowance.end_search();
                let copy = self.store(item, &mut whole)?;
                let mut file =
                    File::open(&copy.path).map_err(|error| self.shared.scratch.write_error(error))?;
                self.take_zip(item, &mut file)?;
            }
            Content::Capture(kind) => {
                self.is_wanted = true;
                self.allowance.end_search();
                let bytes_in_header = kinds.0[kind].declared_bytes(&head);
                // The header of a file that is to be salvaged may promise anything.
                self.check_size(
                    item,
                    item.declared_bytes.or(bytes_in_header.filter(|_| !self.shared.salvage)),
                )?;
                let stored = self.store(item, &mut whole)?;
                let is_whole =
                    item.declared_bytes.or(bytes_in_header).is_none_or(|bytes| stored.bytes >= bytes);
                self.so_far.stored.push(StoredMember { kind: Some(kind), is_whole, ..stored });
            }
            _ if file_names::names_a_companion(item.name) => {
                self.allowance.end_search();
                self.check_size(item, item.declared_bytes)?;
                let stored = self.store(item, &mut whole)?;
                self.so_far.stored.push(stored);
            }
            // The member will be refused like the same file in a folder, and its first bytes are enough for that.
            _ if let Some(kind) = kinds.known_by_name(item.name) => {
                let stored = self.store(item, &mut head.0.as_slice())?;
                self.so_far.stored.push(StoredMember { kind: Some(kind), is_whole: false, ..stored });
            }
            _ if item.has_promising_name(kinds) => {}
            _ => return Ok(Interest::PassedOver),
        }
        Ok(Interest::Wanted)
    }

    fn take_compressed(&mut self, item: Item<'_>, codec: Codec, packed: &mut dyn Read) -> Result<Interest> {
        let checkpoint = self.so_far.checkpoint();
        let ending = StreamEnd::default();
        let decoder = codec.decoder(ending.watch(packed)).context("cannot start to decompress it")?;
        let mut stream = Stream::decoded(decoder, self.allowance);
        let inner = Item { declared_bytes: None, layers: item.layers + 1, ..item };
        let interest = self.take(inner, &mut stream)?;
        if interest == Interest::Wanted {
            stream.drain();
        } else if item.layers > 0 || !self.file.is_named {
            return Ok(interest);
        }
        let fault = stream.into_fault();
        fault.iter().try_for_each(|fault| self.check_memory(fault))?;
        let ends_early = fault.as_ref().is_some_and(|fault| fault.kind() == ErrorKind::UnexpectedEof);
        let is_cut = ends_early && !ending.is_zeroed();
        match fault {
            None => {}
            // A tar inside has noticed the cut already.
            Some(_) if is_cut && self.so_far.has_lost_since(checkpoint) => {}
            Some(_) if is_cut => self.record_loss(item, Flaw::CutOff, "whatever followed is lost"),
            // The checksum comes last, so the damage may be anywhere before it.
            Some(fault) => {
                self.so_far.discard_since(checkpoint);
                self.record_loss(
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
            self.record_loss(item, flaw, "whatever followed is lost");
        }
        Ok(())
    }

    fn take_zip(&mut self, item: Item<'_>, reader: &mut dyn zip::ReadAndSeek) -> Result<()> {
        let (allowance, kinds) = (self.allowance, self.shared.kinds);
        let is_expected = self.is_wanted || file_names::names_an_archive(item.name);
        let is_worth_walking = |names: &[PathBuf]| {
            let names_a_capture = names.iter().any(|name| kinds.names_a_capture(name));
            if names_a_capture {
                allowance.end_search();
            }
            is_expected || names_a_capture || names.iter().any(|name| file_names::names_an_archive(name))
        };
        if let Some(flaw) =
            zip::walk(reader, &is_worth_walking, &mut |member| self.take_zip_member(item, member))?
        {
            self.record_loss(item, flaw, "its members are left out");
        }
        Ok(())
    }

    /// Each member of a zip has a checksum, so damage costs only that member.
    fn take_zip_member(&mut self, archive: Item<'_>, member: Option<ArchiveMember<'_>>) -> Result<()> {
        let Some(member) = member else { return self.allowance.count_member() };
        let checkpoint = self.so_far.checkpoint();
        let mut stream = Stream::decoded(member.reader, self.allowance);
        let interest = self.take_member(archive, Some(ArchiveMember { reader: &mut stream, ..member }))?;
        if interest == Interest::PassedOver {
            return Ok(());
        }
        stream.drain();
        let Some(fault) = stream.into_fault() else { return Ok(()) };
        self.check_memory(&fault)?;
        let subject = Item { member: &archive.member.join(member.name), ..archive }.subject();
        if fault.kind() == ErrorKind::Unsupported {
            bail!("{subject} cannot be unpacked: {fault}\n{BY_HAND}");
        }
        self.so_far.discard_since(checkpoint);
        let fault = format!("{subject} {}", Flaw::damaged(fault));
        self.so_far.losses.push(Loss { fault, consequence: "it is left out" });
        Ok(())
    }

    fn take_member(&mut self, archive: Item<'_>, member: Option<ArchiveMember<'_>>) -> Result<Interest> {
        self.allowance.count_member()?;
        let Some(member) = member.filter(|member| !file_names::names_desktop_data(member.name)) else {
            return Ok(Interest::PassedOver);
        };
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

    fn check_memory(&self, fault: &io::Error) -> Result<()> {
        ensure!(
            !is_out_of_memory(fault),
            Resources.error(format!(
                "{}: there is not enough memory to decompress it, since it was packed with a large window\n{BY_HAND}",
                escaped(&self.file.shown)
            ))
        );
        Ok(())
    }

    fn check_size(&self, item: Item<'_>, bytes: Option<u64>) -> Result<()> {
        let Some(bytes) = bytes else { return Ok(()) };
        self.allowance.check_declared(bytes)?;
        self.shared.scratch.check_room(bytes, &shown(&self.file.shown, item.member))
    }

    fn store(&self, item: Item<'_>, reader: &mut dyn Read) -> Result<StoredMember> {
        let write_error = |error| self.shared.scratch.write_error(error);
        let path = TempPath::try_from_path(self.shared.scratch.new_path()?).map_err(write_error)?;
        let mut file = File::create_new(&path).map_err(write_error)?;
        self.allowance.count_written(BYTES_FOR_A_FILE);
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let mut bytes = 0;
        while reader.take(CHUNK_BYTES as u64).read_to_end(&mut chunk)? > 0 {
            self.allowance.count_written(chunk.len() as u64);
            self.allowance.check()?;
            file.write_all(&chunk).map_err(write_error)?;
            bytes += chunk.len() as u64;
            chunk.clear();
        }
        Ok(StoredMember { member: item.member.to_owned(), path, bytes, kind: None, is_whole: true })
    }

    fn record_loss(&mut self, item: Item<'_>, flaw: Flaw, consequence: &'static str) {
        let mut fault = format!("{} {flaw}", item.subject());
        if self.latest_member != item.member && self.latest_member.starts_with(item.member) {
            fault += &format!(" in or after {}", in_message(&self.latest_member));
        }
        self.so_far.losses.push(Loss { fault, consequence });
    }
}
