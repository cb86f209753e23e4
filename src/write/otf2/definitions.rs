//! Makes and writes the global definitions.
//!
//! Definitions that grow with the number of names are made as they are written. The others are few, and are made first
//! because their strings must be written before them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use otf2_writer as otf2;
use otf2_writer::{
    Archive, AttributeRef, Definition, DefinitionWriter, GroupRef, MOST_REFS, MetricRef, RegionRef,
    StringRef, chunk_for_bytes, chunk_for_locations, chunk_for_refs,
};

use super::catalog::Style;
use super::communicators::Communicators;
use super::earlier_output::CREATOR;
use super::mappings::GlobalRefs;
use super::numbering::Numbering;
use super::recorded_communicators::RecordedCommunicators;
use super::written_process::NumberedProcess;
use super::{metrics, system_tree, vocabulary};
use crate::model::{Extent, Paradigm, RegionGroup};
use crate::plan::Plan;
use crate::support::id::Id;
use crate::support::stop::Stop;
use crate::write::sink::SinkContext;
use crate::write::staging::STAGED_NAME;

pub struct GlobalDefinitions {
    numbering: Numbering,
    definitions: Vec<Definition>,
    first_region_group: GroupRef,
    /// The name of the region group for each purpose that occurs.
    purposes: BTreeMap<RegionGroup, StringRef>,
    /// The smallest chunk size in bytes that holds every definition, including the local ones.
    pub chunk: u64,
}

impl GlobalDefinitions {
    /// `processes` are in rank order. Also returns the references of each location of each process.
    pub fn new(
        mut numbering: Numbering,
        processes: &[NumberedProcess<'_>],
        recorded: &RecordedCommunicators,
        plan: &Plan,
        context: SinkContext<'_>,
    ) -> Result<(Self, Vec<Vec<GlobalRefs>>)> {
        let locations = processes.iter().map(|numbered| numbered.written.locations.len()).sum();

        let strings = &mut numbering.strings;
        let tree = system_tree::define(processes, &plan.clocks.description, context, strings)?;
        let metrics = metrics::define(processes, strings)?;
        let communicators = Communicators::define(processes, recorded, plan, strings, context.stop)?;
        let refs = global_refs(processes, metrics.by_location, &communicators);

        let mut times = Extent::default();
        processes.iter().for_each(|numbered| times.merge(numbered.written.times));
        let times = times.get().unwrap_or_default();
        let mut definitions = vec![Definition::Clock { start: times.start, length: times.duration() }];
        let mut occurring: BTreeSet<_> = numbering.styles.iter().map(|style| style.paradigm).collect();
        // PyTorch's sends are kernels, so an archive may have MPI's communicators and none of its regions.
        occurring.extend((!recorded.is_empty()).then_some(Paradigm::Mpi));
        for paradigm in occurring {
            let Some(parallel) = vocabulary::parallel_paradigm(paradigm) else { continue };
            let has_collectives = paradigm == Paradigm::Hip && communicators.has_rccl_collectives;
            definitions.push(Definition::Paradigm {
                paradigm: vocabulary::paradigm(paradigm),
                name: strings.add(parallel.name)?,
                class: parallel.class,
                is_rma_only: parallel.is_rma_only && !has_collectives,
            });
        }
        let mut purposes = BTreeMap::new();
        for purpose in numbering.styles.iter().filter_map(|style| style.purpose).collect::<BTreeSet<_>>() {
            purposes.insert(purpose, strings.add(vocabulary::region_group(purpose))?);
        }
        let description = strings.add("")?;
        for (position, &(name, kind)) in numbering.attributes.iter().enumerate() {
            definitions.push(Definition::Attribute {
                id: AttributeRef::from_index(position),
                name,
                description,
                kind,
            });
        }
        definitions.extend(tree);
        definitions.extend(metrics.definitions);
        definitions.extend(communicators.definitions);

        let longest_table = processes.iter().map(|numbered| numbered.written.longest_mapping_table).max();
        let longest_list = longest_table.unwrap_or(0).max(numbering.regions.len().min(MOST_REFS));
        let chunk = chunk_for_bytes(numbering.strings.longest())
            .max(chunk_for_locations(locations))
            .max(chunk_for_refs(longest_list));
        Ok((
            Self { numbering, definitions, first_region_group: communicators.next_group, purposes, chunk },
            refs,
        ))
    }

    /// Writes the definitions and the anchor as a separate archive in `folder`.
    pub fn write(&self, folder: &Path, stop: &Stop) -> Result<()> {
        let creator = format!("{CREATOR} {}", env!("CARGO_PKG_VERSION"));
        Archive { folder, name: STAGED_NAME }.write_definitions(&creator, self.chunk, |writer| {
            self.numbering.strings.for_each(|id, text| {
                stop.check()?;
                Ok(writer.string(id, text)?)
            })?;
            for record in &self.definitions {
                writer.define(record)?;
            }
            self.write_regions(writer, stop)?;
            self.write_region_groups(writer, stop)
        })
    }

    fn write_regions(&self, writer: &mut DefinitionWriter<'_>, stop: &Stop) -> Result<()> {
        for (position, &(style, name)) in self.numbering.regions.iter().enumerate() {
            stop.check()?;
            let style = &self.numbering.styles[style.index()];
            writer.define(&Definition::Region {
                id: RegionRef::from_index(position),
                name,
                canonical_name: style.canonical_name.unwrap_or(name),
                description: style.description,
                role: vocabulary::role(style.role),
                paradigm: vocabulary::paradigm(style.paradigm),
            })?;
        }
        Ok(())
    }

    /// Viewers colour and add up by group, so a region is in only one: the group of its purpose, or else of its
    /// category. A group that is too large for a record becomes several with the same name.
    fn write_region_groups(&self, writer: &mut DefinitionWriter<'_>, stop: &Stop) -> Result<()> {
        let mut id = self.first_region_group;
        let mut write = |name: StringRef, regions: &mut dyn Iterator<Item = u64>| loop {
            stop.check()?;
            let members: Vec<_> = regions.take(MOST_REFS).collect();
            if members.is_empty() {
                return anyhow::Ok(());
            }
            let (kind, paradigm) = (otf2::GroupType::Regions, otf2::Paradigm::Unknown);
            writer.define(&Definition::Group {
                id,
                name,
                kind,
                paradigm,
                members,
                has_global_ranks: false,
            })?;
            id.0 += 1;
        };

        let Numbering { styles, regions, .. } = &self.numbering;
        for category in styles.iter().map(|style| style.category).collect::<BTreeSet<_>>() {
            let is_member = |style: &Style<_>| style.category == category && style.purpose.is_none();
            let members = (0..).zip(regions).filter(|(_, (style, _))| is_member(&styles[style.index()]));
            write(category, &mut members.map(|(region, _)| region))?;
        }
        for (&purpose, &name) in &self.purposes {
            let serving =
                (0..).zip(regions).filter(|(_, (style, _))| styles[style.index()].purpose == Some(purpose));
            write(name, &mut serving.map(|(region, _)| region))?;
        }
        Ok(())
    }
}

fn global_refs(
    processes: &[NumberedProcess<'_>],
    metrics: Vec<Vec<MetricRef>>,
    communicators: &Communicators,
) -> Vec<Vec<GlobalRefs>> {
    let mut metrics = metrics.into_iter();
    let mut all = Vec::new();
    for (numbered, rma_win) in processes.iter().zip(&communicators.rma_wins) {
        let refs =
            numbered.locations().zip(metrics.by_ref()).map(|((location, written), metrics)| GlobalRefs {
                location,
                metrics,
                comms: communicators.of_location(written),
                rma_win: if written.has_transfers { *rma_win } else { None },
            });
        all.push(refs.collect());
    }
    all
}
