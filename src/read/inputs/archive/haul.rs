//! What has come out of one archive so far, and what becomes of it at the end.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::member::BY_HAND;
use crate::read::inputs::file::InputFile;
use crate::read::inputs::file_names::{COMPANION_ENDINGS, without_compression};
use crate::read::inputs::scratch::Scratch;
use crate::support::error::ErrorKind;
use crate::support::paths::with_ending;
use crate::support::remedy::Remedy;
use crate::support::text::printable;

/// A profiler's empty tables take up to this much, so a shorter piece of a database may have no rows.
const SHORTEST_USEFUL_PIECE: u64 = 256 << 10;

/// A database in the scratch folder, with its `-wal` or `-journal` file beside it.
#[derive(Debug)]
pub struct Unpacked {
    pub path: PathBuf,
    /// `job.tar.gz(node1/run.db)` for a member, and `run.db.gz` for a compressed file.
    pub shown: String,
    pub is_named: bool,
    /// What `--salvage` had to do without, in sentences. An archive's first database carries them all.
    pub losses: Vec<String>,
}

/// A file of its own that is removed unless it is kept.
pub struct Extract {
    /// The member's name, after those of the archives around it. Empty for a file that is only compressed.
    pub member: PathBuf,
    pub path: tempfile::TempPath,
    pub bytes: u64,
    pub is_database: bool,
    pub is_whole: bool,
}

impl Extract {
    fn is_useful(&self) -> bool {
        self.is_whole || self.bytes >= SHORTEST_USEFUL_PIECE
    }
}

pub struct Loss {
    pub fault: String,
    pub consequence: &'static str,
}

#[derive(Default)]
pub struct Haul {
    pub pieces: Vec<Extract>,
    pub losses: Vec<Loss>,
}

/// A moment to which a haul can go back.
#[derive(Clone, Copy)]
pub struct Mark {
    pieces: usize,
    losses: usize,
}

impl Haul {
    pub fn mark(&self) -> Mark {
        Mark { pieces: self.pieces.len(), losses: self.losses.len() }
    }

    pub fn discard_since(&mut self, mark: Mark) {
        self.pieces.truncate(mark.pieces);
        self.losses.truncate(mark.losses);
    }

    pub fn has_lost_since(&self, mark: Mark) -> bool {
        self.losses.len() > mark.losses
    }

    pub fn finish(mut self, file: &InputFile, scratch: &Scratch, salvage: bool) -> Result<Vec<Unpacked>> {
        let (mut databases, companions): (Vec<_>, Vec<_>) =
            self.pieces.into_iter().partition(|piece| piece.is_database);
        if let Some(loss) = self.losses.first() {
            let has_useful = databases.iter().any(Extract::is_useful);
            if !salvage || databases.is_empty() {
                let error = ErrorKind::Input.error(format!("{}\nCopy or pack it again.", loss.fault));
                bail!(error.remedy(has_useful.then_some(Remedy::Salvage)));
            }
            // A stub would be refused, and take the other databases down with it.
            for stub in databases.extract_if(.., |piece| has_useful && !piece.is_useful()) {
                let fault = format!("too little of {} is readable", in_message(&stub.member));
                self.losses.push(Loss { fault, consequence: "it is left out" });
            }
        }
        reunite(&databases, companions, scratch)?;

        let mut losses: Vec<_> =
            self.losses.iter().map(|loss| format!("{}, so {}", loss.fault, loss.consequence)).collect();
        let mut unpacked = Vec::new();
        for database in databases {
            let is_member = !database.member.as_os_str().is_empty();
            unpacked.push(Unpacked {
                path: database.path.keep().map_err(|error| scratch.write_error(error))?,
                shown: shown(&file.shown, &database.member),
                is_named: file.is_named && !is_member,
                losses: std::mem::take(&mut losses),
            });
        }
        Ok(unpacked)
    }
}

pub fn shown(archive: &str, member: &Path) -> String {
    if member.as_os_str().is_empty() { archive.into() } else { format!("{archive}({})", member.display()) }
}

pub fn in_message(member: &Path) -> String {
    format!("`{}`", printable(&member.to_string_lossy()))
}

/// Moves each `-wal` and `-journal` file beside its database.
fn reunite(databases: &[Extract], companions: Vec<Extract>, scratch: &Scratch) -> Result<()> {
    let mut copies: HashMap<PathBuf, usize> = HashMap::new();
    for piece in databases.iter().chain(&companions) {
        *copies.entry(key(&piece.member)).or_default() += 1;
    }
    let companions: HashMap<_, _> = companions.into_iter().map(|piece| (key(&piece.member), piece)).collect();
    for database in databases {
        let own_key = key(&database.member);
        for ending in COMPANION_ENDINGS {
            let companion_key = with_ending(&own_key, ending);
            let Some(companion) = companions.get(&companion_key) else { continue };
            ensure!(
                copies[&own_key] == 1 && copies[&companion_key] == 1,
                "it holds several versions of {} or of its {ending} file, and they cannot be paired\n{BY_HAND}",
                in_message(&database.member)
            );
            let beside = with_ending(&database.path, ending);
            fs::rename(&companion.path, beside).map_err(|error| scratch.write_error(error))?;
        }
    }
    Ok(())
}

/// The same for `./a/run.db` and `a/run.db.gz`.
fn key(member: &Path) -> PathBuf {
    let plain = without_compression(member);
    plain.components().filter(|part| *part != Component::CurDir).collect()
}
