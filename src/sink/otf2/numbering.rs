//! Merges the catalogs of all tasks, and gives their entries global references.
//!
//! The order depends on the entries alone, so neither thread timing nor the way in which tasks shared the
//! work shows in the archive.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::catalog::{Entries, StringId, Strings, Style, StyleId};
use super::record::ScalarType;
use super::refs::{AttributeRef, RegionRef, StringRef};
use crate::id::Id;
use crate::stop::Stop;

/// For each id in a task's catalog, the global reference.
#[derive(Serialize, Deserialize)]
pub struct Translation {
    pub strings: Vec<StringRef>,
    pub regions: Vec<RegionRef>,
    pub attributes: Vec<AttributeRef>,
}

/// Each list is in the order of its references.
pub struct Numbering {
    pub strings: GlobalStrings,
    pub styles: Vec<Style<StringRef>>,
    /// Those of one style stand together.
    pub regions: Vec<(StyleId, StringRef)>,
    pub attributes: Vec<(StringRef, ScalarType)>,
}

impl Numbering {
    /// Also returns a translation for each catalog.
    pub fn merge(catalogs: Vec<Entries>, stop: &Stop) -> Result<(Self, Vec<Translation>)> {
        let (mut strings, mut styles, mut regions, mut attributes) = (vec![], vec![], vec![], vec![]);
        for catalog in catalogs {
            strings.push(catalog.strings);
            styles.push(catalog.styles);
            regions.push(catalog.regions);
            attributes.push(catalog.attributes);
        }

        let (strings, string_refs) = GlobalStrings::merge(strings, stop)?;
        let string = |task: usize, id: StringId| string_refs[task][id.index()];
        let (styles, style_ids): (_, Vec<Vec<StyleId>>) =
            sorted_union(styles, |task, style| style.map(|id| string(task, id)));
        stop.check()?;
        let (regions, region_refs) =
            sorted_union(regions, |task, (style, name)| (style_ids[task][style.index()], string(task, name)));
        stop.check()?;
        let (attributes, attribute_refs) =
            sorted_union(attributes, |task, (name, kind)| (string(task, name), kind));

        let mut translations = Vec::new();
        for ((strings, regions), attributes) in string_refs.into_iter().zip(region_refs).zip(attribute_refs) {
            translations.push(Translation { strings, regions, attributes });
        }
        Ok((Self { strings, styles, regions, attributes }, translations))
    }
}

/// Returns the distinct values of all `lists` after `convert`, and the position of each among those.
fn sorted_union<T, U: Ord, I: Id + Default>(
    lists: Vec<Vec<T>>,
    convert: impl Fn(usize, T) -> U,
) -> (Vec<U>, Vec<Vec<I>>) {
    let mut positions: Vec<_> = lists.iter().map(|list| vec![I::default(); list.len()]).collect();
    let mut all = Vec::with_capacity(lists.iter().map(Vec::len).sum());
    for (task, list) in lists.into_iter().enumerate() {
        all.extend(list.into_iter().zip(0_u32..).map(|(value, id)| (convert(task, value), task as u32, id)));
    }
    all.sort_unstable_by(|a, b| a.0.cmp(&b.0));

    let mut union = Vec::with_capacity(positions.iter().map(Vec::len).max().unwrap_or(0));
    for (value, task, id) in all {
        if union.last() != Some(&value) {
            union.push(value);
        }
        positions[task as usize][id as usize] = I::from_index(union.len() - 1);
    }
    (union, positions)
}

/// Those of the catalogs come first. What the definitions add follows in the order in which it is added.
pub struct GlobalStrings {
    strings: Strings,
    ids: Vec<StringId>,
    refs: Vec<StringRef>,
}

impl GlobalStrings {
    /// The first task's strings take in the others', since without MPI they are all that there is.
    fn merge(of_tasks: Vec<Strings>, stop: &Stop) -> Result<(Self, Vec<Vec<StringRef>>)> {
        let mut of_tasks = of_tasks.into_iter();
        let mut strings = of_tasks.next().context("no task has sent its names")?;
        let mut merged_ids: Vec<Vec<StringId>> = vec![strings.ids().collect()];
        for other in of_tasks {
            let merge = |id| {
                stop.check()?;
                strings.intern(&other.texts().get(id)?)
            };
            merged_ids.push(other.ids().map(merge).collect::<Result<_>>()?);
        }

        let ids = strings.texts().in_stable_order(0);
        let mut refs = vec![StringRef::default(); ids.len()];
        for (position, id) in ids.iter().enumerate() {
            refs[id.index()] = StringRef::from_index(position);
        }
        let refs_of = |ids: Vec<StringId>| ids.into_iter().map(|id| refs[id.index()]).collect();
        let refs_of_tasks = merged_ids.into_iter().map(refs_of).collect();
        Ok((Self { strings, ids, refs }, refs_of_tasks))
    }

    pub fn add(&mut self, text: &str) -> Result<StringRef> {
        let id = self.strings.intern(text)?;
        Ok(self.refs.get(id.index()).copied().unwrap_or(StringRef::from_index(id.index())))
    }

    /// In bytes.
    pub fn longest(&self) -> usize {
        self.strings.longest()
    }

    pub fn for_each(&self, mut visit: impl FnMut(StringRef, &str) -> Result<()>) -> Result<()> {
        let added = self.strings.ids().skip(self.ids.len());
        for (position, id) in self.ids.iter().copied().chain(added).enumerate() {
            visit(StringRef::from_index(position), &self.strings.texts().get(id)?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Paradigm, Role};
    use crate::sink::otf2::catalog::Catalog;
    use crate::spill::{Budget, Store};

    /// As it arrives from another task.
    fn catalog(names: &[&str]) -> Entries {
        let mut catalog = Catalog::new(&Store::new(&Budget::new(0, std::env::temp_dir()), &Stop::default()));
        for name in names {
            let category = catalog.string(&name[..1]).unwrap();
            let (role, paradigm) = (Role::Function, Paradigm::User);
            let style = Style {
                category,
                canonical_name: None,
                description: category,
                role,
                paradigm,
                purpose: None,
            };
            let style = catalog.style(style);
            catalog.region(style, name).unwrap();
        }
        postcard::from_bytes(&postcard::to_stdvec(&catalog.into_entries()).unwrap()).unwrap()
    }

    #[test]
    fn the_references_do_not_depend_on_which_task_saw_a_name_or_when() {
        let long = "long".repeat(500);
        let defined_names = |shares: &[&[&str]]| {
            let catalogs = shares.iter().map(|names| catalog(names)).collect();
            let (numbering, translations) = Numbering::merge(catalogs, &Stop::default()).unwrap();
            let mut strings = Vec::new();
            let keep = |_, text: &str| {
                strings.push(text.to_owned());
                Ok(())
            };
            numbering.strings.for_each(keep).unwrap();
            let names: Vec<_> =
                numbering.regions.iter().map(|(_, name)| strings[name.index()].clone()).collect();
            for (share, translation) in shares.iter().zip(translations) {
                let translated: Vec<_> = translation.regions.iter().map(|id| &names[id.index()]).collect();
                assert_eq!(translated, *share);
            }
            (strings, names)
        };
        let alone = defined_names(&[&["a1", "b1", "a2", &long]]);
        assert_eq!(alone.1.len(), 4);
        assert_eq!(defined_names(&[&[], &[&long, "a2"], &["b1", "a2", "a1"]]), alone);
    }
}
