//! Merges the strings, regions and attributes of all of the converter's MPI tasks, and gives them global references.
//!
//! Entries are numbered in the order of their first use, process by process and location by location. So
//! neither thread timing nor the way in which tasks shared the work shows in the archive.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use otf2_writer::{AttributeRef, RegionRef, ScalarType, StringRef};
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, CatalogIds, Entries, StringId, Strings, Style, StyleId};
use crate::model::ProcessId;
use crate::support::id::Id;
use crate::support::sorting::ColdSort;
use crate::support::stop::Stop;

/// What a task tells the leader of its catalog.
#[derive(Serialize, Deserialize)]
pub struct TaskNames {
    entries: Entries,
    /// The entries that each process is the first of this task to use. They include every entry that the process is the
    /// first of the whole job to use.
    first_uses: Vec<(ProcessId, CatalogIds)>,
}

impl TaskNames {
    /// `processes` has what each location uses.
    pub fn new(entries: Entries, processes: &BTreeMap<ProcessId, Vec<CatalogIds>>) -> Self {
        let mut seen_strings = vec![false; entries.strings.texts().len()];
        let mut seen_regions = vec![false; entries.regions.len()];
        let mut seen_attributes = vec![false; entries.attributes.len()];
        let mut first_uses = Vec::new();
        for (process, locations) in processes {
            let mut new = CatalogIds::default();
            for ids in locations {
                new.strings.extend(unseen(&ids.strings, &mut seen_strings));
                new.regions.extend(unseen(&ids.regions, &mut seen_regions));
                new.attributes.extend(unseen(&ids.attributes, &mut seen_attributes));
            }
            first_uses.push((*process, new));
        }
        Self { entries, first_uses }
    }
}

fn unseen<I: Id>(ids: &[I], seen: &mut [bool]) -> impl Iterator<Item = I> {
    ids.iter().copied().filter(|id| !std::mem::replace(&mut seen[id.index()], true))
}

/// The global reference for each id in a task's catalog.
#[derive(Serialize, Deserialize)]
pub struct Translation {
    pub strings: Vec<StringRef>,
    pub regions: Vec<RegionRef>,
    pub attributes: Vec<AttributeRef>,
}

/// The regions and attributes are in the order of their references.
pub struct Numbering {
    pub strings: GlobalStrings,
    /// The order of the styles depends on thread timing, so it must not show in the archive.
    pub styles: Vec<Style<StringRef>>,
    pub regions: Vec<(StyleId, StringRef)>,
    pub attributes: Vec<(StringRef, ScalarType)>,
}

impl Numbering {
    /// Also returns a translation for each task.
    pub fn merge(tasks: Vec<TaskNames>, stop: &Stop) -> Result<(Self, Vec<Translation>)> {
        let mut first_uses = Vec::new();
        let mut catalogs = Vec::new();
        for (task, names) in tasks.into_iter().enumerate() {
            first_uses.extend(names.first_uses.into_iter().map(|(process, ids)| (process, task, ids)));
            catalogs.push(names.entries);
        }
        first_uses.cold_sort_by_key(|(process, ..)| *process);
        let (merged, merged_ids) = merge_catalogs(catalogs, stop)?;

        let (mut strings, mut regions, mut attributes) = (Order::new(), Order::new(), Order::new());
        for (_, task, ids) in first_uses {
            stop.check()?;
            let task_ids = &merged_ids[task];
            for id in ids.strings {
                strings.number(task_ids.strings[id.index()]);
            }
            for id in ids.regions.into_iter().map(|id| task_ids.regions[id.index()]) {
                let (style, name) = merged.regions[id.index()];
                regions.number(id);
                strings.number(name);
                merged.styles[style.index()].map(|string| strings.number(string));
            }
            for id in ids.attributes.into_iter().map(|id| task_ids.attributes[id.index()]) {
                attributes.number(id);
                strings.number(merged.attributes[id.index()].0);
            }
        }

        let mut translations = Vec::new();
        for ids in merged_ids {
            translations.push(Translation {
                strings: strings.translate(ids.strings),
                regions: regions.translate(ids.regions),
                attributes: attributes.translate(ids.attributes),
            });
        }
        let styles = merged.styles.iter().map(|style| style.map(|id| strings.number(id))).collect();
        let regions = regions.ids.into_iter().map(|id| merged.regions[id.index()]);
        let regions = regions.map(|(style, name)| (style, strings.number(name))).collect();
        let attributes = attributes.ids.into_iter().map(|id| merged.attributes[id.index()]);
        let attributes = attributes.map(|(name, kind)| (strings.number(name), kind)).collect();
        let strings = GlobalStrings { strings: merged.strings, order: strings };
        Ok((Self { strings, styles, regions, attributes }, translations))
    }
}

/// Also returns, for each catalog, the id that each of its entries has in the merged one.
fn merge_catalogs(catalogs: Vec<Entries>, stop: &Stop) -> Result<(Entries, Vec<CatalogIds>)> {
    let mut catalogs = catalogs.into_iter();
    let (mut merged, ids) = Catalog::resume(catalogs.next().context("no task has sent its names")?);
    let mut all_ids = vec![ids];
    for entries in catalogs {
        all_ids.push(merged.absorb(entries, stop)?);
    }
    Ok((merged.into_entries(), all_ids))
}

/// Gives ids references in the order in which they are first asked for.
struct Order<I, R> {
    ids: Vec<I>,
    refs: Vec<Option<R>>,
}

impl<I: Id, R: Id> Order<I, R> {
    fn new() -> Self {
        Self { ids: Vec::new(), refs: Vec::new() }
    }

    fn number(&mut self, id: I) -> R {
        if self.refs.len() <= id.index() {
            self.refs.resize(id.index() + 1, None);
        }
        *self.refs[id.index()].get_or_insert_with(|| {
            self.ids.push(id);
            R::from_index(self.ids.len() - 1)
        })
    }

    fn translate(&mut self, ids: Vec<I>) -> Vec<R> {
        ids.into_iter().map(|id| self.number(id)).collect()
    }
}

/// The archive's strings. The strings that events use come first, and then those that the definitions add.
pub struct GlobalStrings {
    strings: Strings,
    order: Order<StringId, StringRef>,
}

impl GlobalStrings {
    pub fn add(&mut self, text: &str) -> Result<StringRef> {
        Ok(self.order.number(self.strings.intern(text)?))
    }

    /// The length of the longest string, in bytes.
    pub fn longest(&self) -> usize {
        self.strings.longest()
    }

    pub fn for_each(&self, mut visit: impl FnMut(StringRef, &str) -> Result<()>) -> Result<()> {
        let mut next = StringRef(0);
        self.strings.texts().for_each_of(self.order.ids.iter().copied(), |text| {
            visit(next, text)?;
            next.0 += 1;
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Paradigm, Role};
    use crate::support::spill::{Budget, Store};

    /// The category and name of each region that a process uses.
    type Uses = Vec<(String, String)>;

    /// The names as they arrive from a task that took these processes in this order.
    fn names_of_task(share: &[u32], processes: &[Uses]) -> (TaskNames, BTreeMap<ProcessId, Vec<CatalogIds>>) {
        let mut catalog = Catalog::new(&Store::new(&Budget::new(0, std::env::temp_dir()), &Stop::default()));
        let mut used = BTreeMap::new();
        for &process in share {
            let mut ids = CatalogIds::default();
            for (category, name) in &processes[process as usize] {
                let (category, name) = (catalog.string(category).unwrap(), catalog.string(name).unwrap());
                let (role, paradigm) = (Role::Function, Paradigm::User);
                let style = Style {
                    category,
                    canonical_name: None,
                    description: name,
                    role,
                    paradigm,
                    purpose: None,
                };
                let style = catalog.style(style);
                ids.strings.push(category);
                ids.regions.push(catalog.region(style, name));
                ids.attributes.push(catalog.attribute(name, ScalarType::Real));
            }
            used.insert(ProcessId(process), vec![ids]);
        }
        let message = postcard::to_stdvec(&TaskNames::new(catalog.into_entries(), &used)).unwrap();
        (postcard::from_bytes(&message).unwrap(), used)
    }

    /// Checks that each process finds its regions, and returns the strings, regions and attributes.
    fn defined(shares: &[Vec<u32>], processes: &[Uses]) -> (Vec<String>, Uses, Vec<(StringRef, ScalarType)>) {
        let (names, used): (_, Vec<_>) = shares.iter().map(|share| names_of_task(share, processes)).unzip();
        let (numbering, translations) = Numbering::merge(names, &Stop::default()).unwrap();
        let mut strings = Vec::new();
        let keep = |_, text: &str| {
            strings.push(text.to_owned());
            Ok(())
        };
        numbering.strings.for_each(keep).unwrap();
        let text = |id: StringRef| strings[id.index()].clone();
        let region =
            |&(style, name): &(StyleId, _)| (text(numbering.styles[style.index()].category), text(name));
        let regions: Uses = numbering.regions.iter().map(region).collect();
        for (used, translation) in used.iter().zip(translations) {
            for (process, locations) in used {
                let found =
                    locations[0].regions.iter().map(|id| &regions[translation.regions[id.index()].index()]);
                assert!(found.eq(&processes[process.index()]));
            }
        }
        (strings, regions, numbering.attributes)
    }

    #[test]
    fn the_references_do_not_depend_on_which_task_saw_a_name_or_when() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..30 {
            let mut word =
                |among: usize| random.usize(..among).to_string().repeat(1 + 600 * random.usize(..2));
            let processes: Vec<Uses> = (0..6).map(|_| (0..8).map(|_| (word(2), word(9))).collect()).collect();
            let mut order: Vec<_> = (0..6).collect();
            let alone = defined(std::slice::from_ref(&order), &processes);
            random.shuffle(&mut order);
            let mut shares = vec![Vec::new(); 3];
            order.into_iter().for_each(|process| shares[random.usize(..3)].push(process));
            assert!(defined(&shares, &processes) == alone);
        }
    }
}
