//! What a slice shows besides its name: the span's attributes, under our names or under AMD's.

use anyhow::Result;

use crate::api::{Annotations, Options};
use crate::model::{Agent, AgentIndex, NameId, RowKind, Thread, Value, attribute};
use crate::timeline::{Detail, Label, RowOrigin, Span, Timeline};

/// AMD annotates every call with these names. An argument may have one of them too, like the `kind` of `hipMemcpy`.
const ON_EVERY_CALL: [&str; 8] =
    ["begin_ns", "end_ns", "delta_ns", "tid", "kind", "operation", "corr_id", "ancestor_id"];

#[derive(Clone, Copy)]
pub enum AnnotationName<'a> {
    Name(NameId),
    Text(&'a str),
}

/// Takes the annotations of one slice.
pub trait Annotate {
    fn annotate(&mut self, name: AnnotationName<'_>, value: Value<&str>) -> Result<()>;
}

/// Turns the attributes of one span into annotations.
pub struct Annotator<'a> {
    timeline: &'a Timeline,
    options: &'a Options,
    label: &'a Label,
    /// AMD's annotations give these last. The sizes are the products of a kernel's dimensions.
    grid_size: Option<u64>,
    workgroup_size: Option<u64>,
    correlation_id: Option<u64>,
}

impl<'a> Annotator<'a> {
    #[inline]
    pub fn new(timeline: &'a Timeline, options: &'a Options, label: &'a Label) -> Self {
        Self { timeline, options, label, grid_size: None, workgroup_size: None, correlation_id: None }
    }

    #[inline]
    pub fn attribute(&mut self, name: NameId, value: Value<&str>, slice: &mut impl Annotate) -> Result<()> {
        match self.options.annotations {
            Annotations::Own => slice.annotate(AnnotationName::Name(name), value),
            Annotations::Amd => self.attribute_as_amd(name, value, slice),
        }
    }

    #[inline]
    pub fn finish(self, span: &Span<'_>, slice: &mut impl Annotate) -> Result<()> {
        // A kernel that is named for a range already has its real name among its attributes.
        if self.label.full_name != self.label.name {
            slice.annotate(AnnotationName::Name(attribute::KERNEL), Value::Name(self.label.full_name))?;
        }
        match self.options.annotations {
            Annotations::Own => Ok(()),
            Annotations::Amd => self.finish_as_amd(span, slice),
        }
    }

    /// An attribute that AMD has no name for keeps our name.
    fn attribute_as_amd(
        &mut self,
        name: NameId,
        value: Value<&str>,
        slice: &mut impl Annotate,
    ) -> Result<()> {
        let multiply = |product: &mut Option<u64>| {
            if let Value::Unsigned(size) = value {
                *product = Some(product.unwrap_or(1).saturating_mul(size));
            }
        };
        match (self.label.kind, name) {
            (RowKind::Kernel, attribute::GRID_X | attribute::GRID_Y | attribute::GRID_Z) => {
                multiply(&mut self.grid_size)
            }
            (RowKind::Kernel, attribute::WORKGROUP_X | attribute::WORKGROUP_Y | attribute::WORKGROUP_Z) => {
                multiply(&mut self.workgroup_size);
            }
            _ => {}
        }
        let renamed = match (self.label.kind, name) {
            (_, attribute::CORRELATION_ID) if let Value::Unsigned(id) = value => {
                self.correlation_id = Some(id);
                return Ok(());
            }
            // `row_origin` adds the agents as numbers instead.
            (RowKind::Copy, attribute::SRC_AGENT | attribute::DST_AGENT) => return Ok(()),
            (RowKind::Copy, attribute::BYTES) => "copy_bytes",
            (RowKind::Kernel, attribute::LDS_BYTES) => "LDS_Block_Size",
            (RowKind::Kernel, attribute::SCRATCH_BYTES) => "Scratch_Size",
            (RowKind::Kernel | RowKind::Copy | RowKind::HipEvent, attribute::STREAM) => "stream_id",
            _ => match self.timeline.names.get(name)? {
                text if ON_EVERY_CALL.contains(&&*text) => &format!("{text}_arg"),
                _ => return slice.annotate(AnnotationName::Name(name), value),
            },
        };
        slice.annotate(AnnotationName::Text(renamed), value)
    }

    fn finish_as_amd(self, span: &Span<'_>, slice: &mut impl Annotate) -> Result<()> {
        let mut add = |name: &str, value: Option<Value<&str>>| match value {
            Some(value) => slice.annotate(AnnotationName::Text(name), value),
            None => Ok(()),
        };
        add("begin_ns", Some(Value::Unsigned(span.times.start)))?;
        add("end_ns", Some(Value::Unsigned(span.times.end)))?;
        add("delta_ns", Some(Value::Unsigned(span.times.duration())))?;
        add("grid_size", self.grid_size.map(Value::Unsigned))?;
        add("workgroup_size", self.workgroup_size.map(Value::Unsigned))?;
        let mut found = None;
        span.for_each_detail(|detail| {
            if let Detail::RowOrigin(row_origin) = detail {
                found = Some(row_origin);
            }
            Ok(())
        })?;
        match found {
            Some(row_origin) => self.row_origin(span, row_origin, add),
            None => add("corr_id", self.correlation_id.map(Value::Unsigned)),
        }
    }

    fn row_origin(
        &self,
        span: &Span<'_>,
        row_origin: RowOrigin,
        mut add: impl FnMut(&str, Option<Value<&str>>) -> Result<()>,
    ) -> Result<()> {
        let RowOrigin { thread, correlation_id, agents: [source, destination], queue, source_ids } =
            row_origin;
        if let Thread::Known(tid) = thread {
            add("tid", Some(u64::try_from(tid).map_or(Value::Signed(tid), Value::Unsigned)))?;
        }
        add("kind", Some(Value::Name(source_ids.category.unwrap_or(self.label.category))))?;
        add("corr_id", Some(Value::Unsigned(correlation_id)))?;
        let operation = span.text.map_or(Value::Name(self.label.name), Value::Text);
        match self.label.kind {
            RowKind::Kernel => {
                add("agent", self.agent_name(source).as_deref().map(Value::Text))?;
                add("queue", queue.map(Value::Unsigned))?;
                add("kernel_id", source_ids.symbol_id.map(Value::Unsigned))
            }
            RowKind::Copy => {
                add("operation", Some(operation))?;
                add("src_agent", self.agent_number(source).map(Value::Unsigned))?;
                add("dst_agent", self.agent_number(destination).map(Value::Unsigned))
            }
            _ => {
                add("operation", Some(operation))?;
                add("ancestor_id", source_ids.parent_id.map(Value::Unsigned))
            }
        }
    }

    fn agent_number(&self, agent: Agent) -> Option<u64> {
        agent.info(&self.timeline.inventory.agents).map(|info| info.number(self.options.agent_index))
    }

    /// Returns a name like `Agent-1`, or `GPU-0` where each type is numbered separately.
    fn agent_name(&self, agent: Agent) -> Option<String> {
        let info = agent.info(&self.timeline.inventory.agents)?;
        let word =
            if self.options.agent_index == AgentIndex::TypeRelative { info.kind.name() } else { "Agent" };
        Some(format!("{word}-{}", info.number(self.options.agent_index)))
    }
}
