//! Counts a process's rows for `--list`.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Agent, AgentId, AgentInfo, AgentKind, Inventory, NameId, Names, category};

#[derive(Default, Serialize, Deserialize)]
pub struct ListedRows {
    pub rows_by_category: BTreeMap<String, u64>,
    /// A copy between two GPUs counts for both.
    pub rows_by_gpu: Vec<(AgentInfo, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Category {
    Fixed(&'static str),
    Named(NameId),
    Mark(NameId),
}

#[derive(Default)]
pub struct Counts {
    by_category: HashMap<Category, u64>,
    by_agent: HashMap<AgentId, u64>,
}

impl Counts {
    #[inline]
    pub fn add(&mut self, category: Category, agents: &[Agent]) {
        *self.by_category.entry(category).or_default() += 1;
        for id in agents.iter().filter_map(|agent| agent.id()) {
            *self.by_agent.entry(id).or_default() += 1;
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (category, rows) in other.by_category {
            *self.by_category.entry(category).or_default() += rows;
        }
        other.by_agent.into_iter().for_each(|(agent, rows)| *self.by_agent.entry(agent).or_default() += rows);
    }

    pub fn finish(self, inventory: &Inventory, names: &Names) -> Result<ListedRows> {
        let mut contents = ListedRows::default();
        for (counted, rows) in self.by_category {
            let name = match counted {
                Category::Fixed(name) => name.into(),
                Category::Named(name) => names.text(name)?,
                Category::Mark(name) => category::of_mark(&names.text(name)?).into(),
            };
            *contents.rows_by_category.entry(name).or_default() += rows;
        }
        for (id, agent) in
            (0..).map(AgentId).zip(&inventory.agents).filter(|(_, agent)| agent.kind == AgentKind::Gpu)
        {
            contents.rows_by_gpu.push((agent.clone(), self.by_agent.get(&id).copied().unwrap_or(0)));
        }
        Ok(contents)
    }
}
