//! The table of POP's efficiencies, and the sentences that stand for it in the text and on the page.

use anyhow::Result;

use crate::analysis::efficiency::Efficiency;
use crate::analysis::overview::Overview;
use crate::analysis::runs::JudgedRun;
use crate::analysis::units::{percent, rounded, share, size, time};
use crate::api::{EfficiencyRow, Fills, SummaryTable, Table};
use crate::timeline::Traffic;

impl Overview {
    fn efficiency_row(&self, run: &JudgedRun) -> Result<Option<EfficiencyRow>> {
        let Some((Efficiency { useful, ideal, kernels }, budget)) = run.efficiency.zip(run.budget.as_ref())
        else {
            return Ok(None);
        };
        let in_a_step = |share: f64| rounded(share * budget.step.total());
        let [within, between] = self.traffic(run)?.map_or([None; 2], |traffic| traffic.map(Some));
        Ok(Some(EfficiencyRow {
            parallel: useful.map(|useful| useful.mean),
            load_balance: useful.map(|useful| useful.balance()),
            serialisation: useful.zip(ideal).map(|(useful, ideal)| share(useful.most, ideal)),
            transfer: ideal,
            gpu_load_balance: kernels.map(|(kernels, _)| kernels.balance()),
            gpu_communication: kernels.map(|(kernels, busy)| share(kernels.most, busy)),
            gpu_orchestration: kernels.map(|(_, busy)| busy),
            instant_network_ns: ideal.map(|ideal| in_a_step(1.0 - ideal)),
            perfect_balance_ns: useful.map(|useful| in_a_step(useful.most - useful.mean)),
            messages_within_hosts: within.map(|traffic| traffic.count),
            bytes_within_hosts: within.map(|traffic| traffic.bytes),
            messages_between_hosts: between.map(|traffic| traffic.count),
            bytes_between_hosts: between.map(|traffic| traffic.bytes),
            run: run.number as u64,
        }))
    }

    /// The messages within hosts and those between hosts, if any were logged. Both ranks must be among the inputs.
    fn traffic(&self, run: &JudgedRun) -> Result<Option<[Traffic; 2]>> {
        let (receivers, mut traffic) = (self.logged_ranks(), None);
        for sender in run.processes.iter().map(|index| &self.processes[*index]) {
            for sent in sender.profile.sent.iter() {
                let (to_rank, sent) = sent?;
                if let Some(receiver) = receivers.get(&(sender.run, to_rank.into())) {
                    traffic.get_or_insert([Traffic::default(); 2])[usize::from(receiver.host != sender.host)]
                        .add(sent);
                }
            }
        }
        Ok(traffic)
    }

    /// The shown run's efficiencies as short lines, each with a label.
    pub fn efficiency_lines(&self) -> Result<Vec<(&'static str, String)>> {
        let run = self.shown_run().filter(|run| run.groups.gpus.len() > 1);
        let Some(row) = run.map(|run| self.efficiency_row(run)).transpose()?.flatten() else {
            return Ok(Vec::new());
        };
        let list = |items: &[(&str, Option<String>)], separator: &str| {
            let items = Vec::from_iter(
                items.iter().filter_map(|(name, value)| Some(format!("{name} {}", value.as_ref()?))),
            );
            (!items.is_empty()).then(|| items.join(separator))
        };
        let [parallel, balance, serialisation, transfer, gpu_balance, communication, orchestration] = [
            row.parallel,
            row.load_balance,
            row.serialisation,
            row.transfer,
            row.gpu_load_balance,
            row.gpu_communication,
            row.gpu_orchestration,
        ]
        .map(|share| share.map(percent));
        let per = if self.budget().is_some_and(|budget| budget.steps.is_some()) { " a step" } else { "" };
        let saving =
            |saved: Option<u64>| saved.map(|saved| format!("would save {}{per}", time(saved as f64)));
        let bytes = |bytes: Option<u64>| bytes.map(|bytes| size(bytes as f64));
        let lines = [
            (
                "ranks",
                list(
                    &[
                        ("parallel", parallel),
                        ("load balance", balance),
                        ("serialisation", serialisation),
                        ("transfer", transfer),
                    ],
                    ", ",
                ),
            ),
            (
                "GPUs",
                list(
                    &[
                        ("load balance", gpu_balance),
                        ("communication", communication),
                        ("orchestration", orchestration),
                    ],
                    ", ",
                ),
            ),
            (
                "at best",
                list(
                    &[
                        ("an instant network", saving(row.instant_network_ns)),
                        ("perfect balance", saving(row.perfect_balance_ns)),
                    ],
                    "; ",
                ),
            ),
            (
                "messages",
                list(
                    &[
                        ("within hosts", bytes(row.bytes_within_hosts)),
                        ("between hosts", bytes(row.bytes_between_hosts)),
                    ],
                    ", ",
                ),
            ),
        ];
        Ok(lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect())
    }
}

impl Fills<EfficiencyRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, EfficiencyRow>> {
        let rows =
            self.runs.iter().filter_map(|run| self.efficiency_row(run).transpose()).collect::<Result<_>>()?;
        Ok(Table::of_items(rows, |row: &EfficiencyRow| Ok(row.clone())))
    }
}
