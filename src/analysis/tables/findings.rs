//! The tables of what was inferred: the findings, and the comparison with another run.

use std::collections::BTreeSet;

use super::sheet::{Cell, Heading, Sheet};
use crate::analysis::overview::Overview;

impl Overview {
    pub(super) fn findings_table(&self) -> Sheet<'_> {
        let keys = [
            "kind",
            "rank",
            "host",
            "pid",
            "gpu",
            "ranks",
            "cost_ns",
            "since",
            "range",
            "text",
            "command",
            "estimated_bytes",
            "run",
        ];
        Sheet::of_items(
            "findings",
            keys.map(Heading::for_programs).into(),
            (0..self.findings.len()).collect(),
            |position| {
                let finding = &self.findings[*position];
                let worst = finding.culprits.first();
                let process = worst.map(|gpu| &self.processes[gpu.process]);
                let ranks: BTreeSet<_> =
                    finding.culprits.iter().filter_map(|gpu| self.processes[gpu.process].rank).collect();
                Ok(vec![
                    Cell::Text(finding.kind.name().into()),
                    process.map_or(Cell::Missing, Cell::process),
                    Cell::text(process.map(|process| &process.host)),
                    process.map_or(Cell::Missing, |process| Cell::Id(process.pid.into())),
                    worst.map_or(Cell::Missing, |gpu| Cell::Id(gpu.of(&self.processes).number.into())),
                    Cell::Ranks(ranks.into_iter().collect()),
                    Cell::statistic(Some(finding.cost)),
                    Cell::text(finding.since.as_deref()),
                    Cell::text(finding.range.as_deref()),
                    Cell::Text(finding.text.clone()),
                    Cell::Text(self.command(*position)),
                    Cell::Bytes(finding.cut.estimated_bytes(&self.processes).into()),
                    finding
                        .cut
                        .processes
                        .first()
                        .map_or(Cell::Missing, |index| Cell::Count(self.processes[*index].run as u64 + 1)),
                ])
            },
        )
    }

    pub(super) fn comparison_table(&self) -> Sheet<'_> {
        let columns = vec![
            Heading::both("kind", "kind"),
            Heading::both("name", "name"),
            Heading::both("base_ns", "base"),
            Heading::both("new_ns", "new"),
            Heading::for_people("change"),
            Heading::for_programs("is_significant"),
            Heading::for_people("evidence"),
        ];
        let rows = self.comparison.iter().flat_map(|(comparison, _)| &comparison.rows).collect();
        Sheet::of_items("comparison", columns, rows, |row| {
            Ok(vec![
                Cell::Text(row.kind.clone()),
                Cell::Text(row.name.clone()),
                Cell::Nanoseconds(row.base_ns.into()),
                Cell::Nanoseconds(row.new_ns.into()),
                Cell::Change(row.change_ns().into()),
                row.is_significant.map_or(Cell::Missing, Cell::Flag),
                Cell::text(
                    row.is_significant
                        .map(|is_significant| if is_significant { "significant" } else { "within scatter" }),
                ),
            ])
        })
    }
}
