//! Decides a row's name, category and role, which do not depend on when it ran. Each kind of row is classified once.

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::attribution::RcclCall;
use super::label::{KernelNaming, Label, LabelId, LabelKey};
use super::settings::TimelineSettings;
use super::track::Content;
use crate::model::{Activity, NameId, Names, RegionGroup, Role, RowKind, category, launches_graph};
use crate::support::interner::Interner;

#[derive(Clone, Copy)]
pub struct RowClass {
    pub label: LabelId,
    pub category: NameId,
    pub kind: RowKind,
    pub is_instant: bool,
    pub purpose: Option<RegionGroup>,
    pub activity: Option<Activity>,
    pub is_in_selected_category: bool,
    /// This is always true for a row that is not a kernel.
    pub matches_kernel_pattern: bool,
    /// The kind of track that the row goes on, if it is a host row.
    pub host_content: Content,
    pub rccl_call: Option<RcclCall>,
    pub launches_graph: bool,
    pub is_operator: bool,
}

pub struct Labeler<'a> {
    settings: &'a TimelineSettings<'a>,
    names: &'a Names,
    classes: Mutex<HashMap<LabelKey, RowClass>>,
    labels: Mutex<Interner<Label, LabelId>>,
}

impl<'a> Labeler<'a> {
    pub fn new(settings: &'a TimelineSettings<'a>, names: &'a Names) -> Self {
        Self { settings, names, classes: Mutex::default(), labels: Mutex::default() }
    }

    #[cold]
    pub fn class(&self, label_key: LabelKey) -> Result<RowClass> {
        if let Some(class) = self.classes.lock().get(&label_key) {
            return Ok(*class);
        }
        let naming = KernelNaming {
            form: self.settings.options.kernel_names,
            short_names: self.settings.short_kernel_names,
            classifier: &self.settings.classifier,
        };
        let label = label_key.label(self.names, naming)?;
        let category = self.names.text(label.category)?;
        let call_name =
            if label.kind == RowKind::Call { self.names.text(label.name)? } else { String::new() };
        let class = RowClass {
            label: self.labels.lock().intern(label),
            category: label.category,
            kind: label.kind,
            is_instant: label.is_instant,
            purpose: label.purpose,
            activity: label.activity(),
            is_in_selected_category: self.settings.selects_category(&category),
            matches_kernel_pattern: self.matches_kernel_pattern(label_key, label.name)?,
            host_content: match label.kind {
                RowKind::KfdEvent => Content::KfdEvents,
                _ if category::is_sampled_stack(&category) => Content::SampledStacks,
                _ if category == category::PYTHON_FUNCTION => Content::PythonFrames,
                _ => Content::Calls,
            },
            rccl_call: RcclCall::of(&call_name),
            launches_graph: launches_graph(&call_name),
            is_operator: category == category::OPERATOR,
        };
        self.classes.lock().insert(label_key, class);
        Ok(class)
    }

    /// Any of a kernel's names may match: the one shown, the full one, the mangled one or the short one.
    fn matches_kernel_pattern(&self, label_key: LabelKey, shown: NameId) -> Result<bool> {
        let (LabelKey::Kernel { symbol, .. }, Some(pattern)) = (label_key, &self.settings.kernel_pattern)
        else {
            return Ok(true);
        };
        for name in [shown, symbol.display_name, symbol.mangled_name] {
            if name != NameId::EMPTY && pattern.is_match(&self.names.text(name)?) {
                return Ok(true);
            }
        }
        let short_name = self.settings.short_kernel_names.get(&self.names.text(symbol.display_name)?);
        Ok(short_name.is_some_and(|name| pattern.is_short_name(name)))
    }

    pub fn label(&self, id: LabelId) -> Label {
        self.labels.lock()[id]
    }

    pub fn has_seen_call_to_free(&self) -> bool {
        let labels = self.labels.lock();
        labels.values().iter().any(|label| label.kind == RowKind::Call && label.role == Role::Deallocate)
    }

    /// Returns all labels, and for each the label that a block of its spans gets.
    pub fn finish(self) -> (Vec<Label>, Vec<LabelId>) {
        let mut labels = self.labels.into_inner();
        let blocks: Vec<_> = labels.values().iter().map(|label| label.for_block()).collect();
        let block_labels = blocks.into_iter().map(|label| labels.intern(label)).collect();
        (labels.into_values(), block_labels)
    }
}
