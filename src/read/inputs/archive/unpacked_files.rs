//! What has come out of one archive so far, and what becomes of it at the end.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

use super::member::BY_HAND;
use crate::read::inputs::file::InputFile;
use crate::read::inputs::file_kind::FileKinds;
use crate::read::inputs::file_names::{COMPANION_ENDINGS, without_compression};
use crate::read::inputs::not_a_capture::NotACapture;
use crate::support::error::ErrorKind;
use crate::support::paths::with_ending;
use crate::support::remedy::Remedy;
use crate::support::scratch::Scratch;
use crate::support::text::printable;

/// A profiler's empty tables take up to this much, so a shorter piece of a database may have no rows.
const SHORTEST_USEFUL_PIECE: u64 = 256 << 10;

/// What one input file gave.
#[derive(Debug, Default)]
pub struct UnpackedFiles {
    pub captures: Vec<Unpacked>,
    /// Members that may hold some of the job, by the names that the user knows.
    pub passed_over: Vec<(String, NotACapture)>,
}

/// A file that can be read as it is. A database has its `-wal` or `-journal` file beside it.
#[derive(Debug)]
pub struct Unpacked {
    pub path: PathBuf,
    /// The name that the user knows: `job.tar.gz(node1/run.db)` for a member, and `run.db.gz` for a compressed file.
    pub shown: String,
    pub is_named: bool,
    /// A position among the `FileKinds`.
    pub kind: usize,
    /// What `--salvage` had to do without, in sentences. An archive's first capture carries them all.
    pub losses: Vec<String>,
}

/// A member in the scratch folder, which is removed unless it is kept.
pub struct StoredMember {
    /// The member's name, after the names of the archives around it. It is empty for a file that is only compressed.
    pub member: PathBuf,
    pub path: tempfile::TempPath,
    pub bytes: u64,
    /// A position among the `FileKinds`, or `None` for a `-wal` or `-journal` file.
    pub kind: Option<usize>,
    pub is_whole: bool,
}

impl StoredMember {
    fn is_useful(&self) -> bool {
        self.is_whole || self.bytes >= SHORTEST_USEFUL_PIECE
    }
}

pub struct Loss {
    pub fault: String,
    pub consequence: &'static str,
}

#[derive(Default)]
pub struct UnpackedSoFar {
    pub stored: Vec<StoredMember>,
    pub losses: Vec<Loss>,
    pub passed_over: Vec<(PathBuf, NotACapture)>,
}

/// The lengths of the lists at some moment.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    stored: usize,
    losses: usize,
}

impl UnpackedSoFar {
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { stored: self.stored.len(), losses: self.losses.len() }
    }

    pub fn discard_since(&mut self, checkpoint: Checkpoint) {
        self.stored.truncate(checkpoint.stored);
        self.losses.truncate(checkpoint.losses);
    }

    pub fn has_lost_since(&self, checkpoint: Checkpoint) -> bool {
        self.losses.len() > checkpoint.losses
    }

    /// Refuses what was stored for its name alone, in an archive where nothing was a capture by its content.
    pub fn pass_over_stored(&mut self, kinds: &FileKinds) {
        for stored in self.stored.drain(..) {
            let Some(kind) = stored.kind else { continue };
            let cause = format!("it is named like a {}, but is none", kinds.0[kind].noun());
            self.passed_over.push((stored.member, NotACapture::suspect(cause)));
        }
    }

    pub fn finish(mut self, file: &InputFile, scratch: &Scratch, salvage: bool) -> Result<UnpackedFiles> {
        let (mut captures, companions): (Vec<_>, Vec<_>) =
            self.stored.into_iter().partition(|stored| stored.kind.is_some());
        if let Some(loss) = self.losses.first() {
            let has_useful = captures.iter().any(StoredMember::is_useful);
            if !salvage || captures.is_empty() {
                let error = ErrorKind::Input.error(format!("{}\nCopy or pack it again.", loss.fault));
                bail!(error.remedy(has_useful.then_some(Remedy::Salvage)));
            }
            // A stub would be refused, and take the other captures down with it.
            for stub in captures.extract_if(.., |capture| has_useful && !capture.is_useful()) {
                let fault = format!("too little of {} is readable", in_message(&stub.member));
                self.losses.push(Loss { fault, consequence: "it is left out" });
            }
        }
        move_beside_databases(companions, &captures, scratch)?;

        let mut losses: Vec<_> =
            self.losses.iter().map(|loss| format!("{}, so {}", loss.fault, loss.consequence)).collect();
        let passed_over =
            self.passed_over.into_iter().map(|(member, cause)| (shown(&file.shown, &member), cause));
        let mut files = UnpackedFiles { captures: Vec::new(), passed_over: passed_over.collect() };
        for capture in captures {
            let is_member = !capture.member.as_os_str().is_empty();
            files.captures.push(Unpacked {
                path: capture.path.keep().map_err(|error| scratch.write_error(error))?,
                shown: shown(&file.shown, &capture.member),
                is_named: file.is_named && !is_member,
                kind: capture.kind.expect("the companions were set apart"),
                losses: std::mem::take(&mut losses),
            });
        }
        Ok(files)
    }
}

pub fn shown(archive: &str, member: &Path) -> String {
    if member.as_os_str().is_empty() { archive.into() } else { format!("{archive}({})", member.display()) }
}

pub fn in_message(member: &Path) -> String {
    format!("`{}`", printable(&member.to_string_lossy()))
}

fn move_beside_databases(
    companions: Vec<StoredMember>,
    databases: &[StoredMember],
    scratch: &Scratch,
) -> Result<()> {
    let mut copies: HashMap<PathBuf, usize> = HashMap::default();
    for stored in databases.iter().chain(&companions) {
        *copies.entry(key(&stored.member)).or_default() += 1;
    }
    let companions: HashMap<_, _> =
        companions.into_iter().map(|stored| (key(&stored.member), stored)).collect();
    for database in databases {
        let database_key = key(&database.member);
        for ending in COMPANION_ENDINGS {
            let companion_key = with_ending(&database_key, ending);
            let Some(companion) = companions.get(&companion_key) else { continue };
            ensure!(
                copies[&database_key] == 1 && copies[&companion_key] == 1,
                "it holds several versions of {} or of its {ending} file, and they cannot be paired\n{BY_HAND}",
                in_message(&database.member)
            );
            let beside = with_ending(&database.path, ending);
            fs::rename(&companion.path, beside).map_err(|error| scratch.write_error(error))?;
        }
    }
    Ok(())
}

/// The key is the same for `./a/run.db` and `a/run.db.gz`.
fn key(member: &Path) -> PathBuf {
    let plain = without_compression(member);
    plain.components().filter(|component| *component != Component::CurDir).collect()
}
