//! Decides, once per process, all that follows from what a row is rather than from when it ran.

use foldhash::HashMap;
use parking_lot::RwLock;

use crate::timeline::label::Subject;
use crate::timeline::{Builder, Content, LabelId, NameId, RowKind, category};
use crate::wording::printable;

#[derive(Clone, Copy)]
pub struct Verdict {
    pub label: LabelId,
    pub category: NameId,
    pub kind: RowKind,
    pub instant: bool,
    pub is_in_selected_category: bool,
    pub matches_kernel_pattern: bool,
    /// Where it goes if it is a region or an instant.
    pub host_content: Content,
}

#[derive(Default)]
pub struct Verdicts(RwLock<HashMap<Subject, Verdict>>);

impl Verdicts {
    #[cold]
    pub fn on(&self, subject: Subject, builder: &Builder<'_>) -> Verdict {
        if let Some(verdict) = self.0.read().get(&subject) {
            return *verdict;
        }
        let label = subject.label(builder.names, builder.recipe.kernel_names);
        let category = builder.names.text(label.category);
        let host_content = match label.kind {
            RowKind::KfdEvent => Content::KfdEvents,
            _ if category::is_sampled_stack(&category) => Content::SampledStacks,
            _ => Content::Calls,
        };
        let verdict = Verdict {
            label: LabelId(builder.labels.intern(label)),
            category: label.category,
            kind: label.kind,
            instant: label.instant,
            is_in_selected_category: builder.recipe.selects_category(&category),
            matches_kernel_pattern: matches_kernel_pattern(subject, label.name, builder),
            host_content,
        };
        self.0.write().insert(subject, verdict);
        verdict
    }
}

/// Any of a kernel's names may match: the one shown, the full one or the mangled one.
fn matches_kernel_pattern(subject: Subject, shown: NameId, builder: &Builder<'_>) -> bool {
    let (Subject::Kernel { symbol, .. }, Some(pattern)) = (subject, &builder.recipe.kernel_pattern) else {
        return true;
    };
    let names =
        [shown, symbol.display_name, symbol.mangled_name].into_iter().filter(|name| *name != NameId::EMPTY);
    let matches = names.map(|name| builder.names.text(name)).any(|name| pattern.is_match(&name));
    let mut tally = builder.tally.lock();
    tally.matched_kernels |= matches;
    if !matches {
        tally.refuse_kernel(printable(&builder.names.text(shown)));
    }
    matches
}
