//! Writes the spans of one lane as the events of its location.

use anyhow::Result;
use foldhash::HashMap;
use otf2_writer::{Collective, CommRef, EventWriter, Mpi, RegionRef, Rma};
use parking_lot::Mutex;

use super::exchanges::ExchangeEvents;
use super::limits::Excess;
use super::local_refs::{LocalRefs, within_limit};
use super::recorded_communicators::RecordedCommunicators;
use super::refs::PROCESS_WINDOW;
use super::vocabulary::collective_operation;
use super::written_process::{UsedCommunicator, WrittenCollective};
use crate::api::Options;
use crate::model::{
    Direction, ExchangePart, Library, NameId, OperationKind, Process, Stage, Value, attribute,
};
use crate::support::id::Id;
use crate::timeline::{Content, Detail, Lane, LaneEvent, Span, Timeline, TrackKey, Transfer};

/// What the spans of all of a process's locations refer to.
pub struct SpanContext<'a> {
    pub process: &'a Process,
    pub timeline: &'a Timeline,
    pub options: &'a Options,
    pub communicators: &'a Mutex<RecordedCommunicators>,
    /// Each thread's rank in the communicator of the locations that have transfers.
    pub transfer_ranks: HashMap<TrackKey, u32>,
}

/// What is to be written when a span ends.
#[derive(Default)]
struct Ending {
    region: RegionRef,
    /// The correlation id of the transfer that completes.
    transfer: Option<u64>,
    /// The span's events in [`SpanWriter::at_ends`] begin here.
    first_event: usize,
}

pub struct SpanWriter<'a> {
    context: &'a SpanContext<'a>,
    pub refs: LocalRefs<'a>,
    library: Library,
    /// The communicators are indexed by the location's references.
    pub communicators: Vec<UsedCommunicator>,
    /// The number of sends and receives.
    pub message_ends: u64,
    /// The location's reference for each position in the inventory that it has used.
    recorded_refs: HashMap<u32, CommRef>,
    /// The events that follow the next Enter.
    at_start: Vec<Mpi>,
    /// The events that precede the Leaves of the open spans, with those of the innermost last.
    at_ends: Vec<Mpi>,
    /// Whether the span that is being entered has begun a collective.
    has_collective: bool,
}

impl<'a> SpanWriter<'a> {
    pub fn new(context: &'a SpanContext<'a>, refs: LocalRefs<'a>, content: Content) -> Self {
        Self {
            context,
            refs,
            library: if content.runs_on_host() { Library::Mpi } else { Library::Rccl },
            communicators: Vec::new(),
            message_ends: 0,
            recorded_refs: HashMap::default(),
            at_start: Vec::new(),
            at_ends: Vec::new(),
            has_collective: false,
        }
    }

    pub fn write(&mut self, lane: &Lane, writer: &mut EventWriter<'_>) -> Result<()> {
        lane.for_each_event(|event: LaneEvent<'_, Ending>| match event {
            LaneEvent::Enter { span, state, .. } => self.enter(&span, state, writer),
            LaneEvent::Leave { time, state, .. } => {
                if let Some(id) = state.transfer {
                    writer.rma(time, PROCESS_WINDOW, Rma::Complete { id })?;
                }
                if state.first_event < self.at_ends.len() {
                    self.at_ends.drain(state.first_event..).try_for_each(|event| writer.mpi(time, event))?;
                }
                Ok(writer.leave(time, state.region)?)
            }
        })
    }

    #[inline(always)]
    fn enter(&mut self, span: &Span<'_>, ending: &mut Ending, writer: &mut EventWriter<'_>) -> Result<()> {
        let category = self.context.timeline.label(span.label).category;
        self.attribute(attribute::CATEGORY, Value::Name(category), writer)?;
        let (mut transfer, mut inferred) = (None, None);
        (ending.first_event, self.has_collective) = (self.at_ends.len(), false);
        // The closure is inlined so that the usual detail, an unsigned attribute, skips every match on its way out.
        span.for_each_detail(
            #[inline(always)]
            |detail| {
                match detail {
                    Detail::Attribute(name, value) => self.attribute(name, value, writer)?,
                    Detail::Transfer(copy) => transfer = Some(copy),
                    Detail::Collective { id, root } => inferred = Some((id, root)),
                    Detail::Exchange { communicator, part, stage, .. } => {
                        self.exchange(communicator, part, stage)?
                    }
                    Detail::FlowIn(_) | Detail::FlowOut { .. } | Detail::RowOrigin(_) => {}
                }
                Ok(())
            },
        )?;
        ending.region = self.refs.region(span)?;
        writer.enter(span.times.start, ending.region)?;

        if let Some(transfer) = transfer {
            ending.transfer = Some(transfer.correlation_id);
            writer.rma(span.times.start, PROCESS_WINDOW, self.access(transfer))?;
        }
        if let Some((id, root)) = inferred
            && !self.has_collective
            && let Some(collective) = self.collective(span, id, root)?
        {
            self.at_start.push(Mpi::CollectiveBegin);
            self.at_ends.push(Mpi::CollectiveEnd(collective));
        }
        if !self.at_start.is_empty() {
            self.at_start.drain(..).try_for_each(|event| writer.mpi(span.times.start, event))?;
        }
        Ok(())
    }

    fn exchange(&mut self, communicator: u32, part: ExchangePart, stage: Stage) -> Result<()> {
        let SpanContext { process, timeline, communicators, .. } = *self.context;
        let comm = match self.recorded_refs.get(&communicator) {
            Some(known) => *known,
            None => {
                let recorded = &timeline.inventory.communicators[communicator as usize];
                let key = communicators.lock().add(process, recorded);
                let comm = self.refer_to(UsedCommunicator::Recorded(key), Excess::Communicators)?;
                *self.recorded_refs.entry(communicator).or_insert(comm)
            }
        };
        let ExchangeEvents { at_start, at_end } = ExchangeEvents::new(process, comm, part, stage);
        // A cut can leave one wait with several whole collectives. They cannot nest, so the later ones take no time.
        let must_wait = matches!(at_start, Some(Mpi::CollectiveBegin))
            && std::mem::replace(&mut self.has_collective, true);
        if must_wait { &mut self.at_ends } else { &mut self.at_start }.extend(at_start);
        self.at_ends.extend(at_end);
        self.message_ends += u64::from(part.is_end_of_message(stage));
        Ok(())
    }

    fn refer_to(&mut self, communicator: UsedCommunicator, excess: Excess) -> Result<CommRef> {
        let comm = within_limit(CommRef::from_index(self.communicators.len()), excess, self.context.options)?;
        self.communicators.push(communicator);
        Ok(comm)
    }

    #[inline(always)]
    fn attribute(&mut self, name: NameId, value: Value<&str>, writer: &mut EventWriter<'_>) -> Result<()> {
        let value = self.refs.scalar(value)?;
        Ok(writer.attribute(self.refs.attribute(name, value.kind())?, value)?)
    }

    /// The stream is the active side, as in Score-P: it gets from the host and puts to it.
    fn access(&self, Transfer { thread, direction, bytes, correlation_id: id }: Transfer) -> Rma {
        let remote = self.context.transfer_ranks[&TrackKey::host(Content::Calls, thread)];
        match direction {
            Direction::ToDevice => Rma::Get { remote, bytes, id },
            Direction::ToHost => Rma::Put { remote, bytes, id },
        }
    }

    /// A call says what it does by its name, and a kernel by an attribute. OTF2 has no record for an unknown operation.
    fn collective(&mut self, span: &Span<'_>, id: u64, root: Option<u32>) -> Result<Option<Collective>> {
        let timeline = self.context.timeline;
        let mut function = (self.library == Library::Mpi).then(|| timeline.name_of(span)).transpose()?;
        let (mut bytes_sent, mut bytes_received, mut group) = (0, 0, None);
        span.for_each_detail(|detail| {
            match detail {
                Detail::Attribute(attribute::COLLECTIVE, Value::Name(call)) => {
                    function = Some(timeline.names.get(call)?)
                }
                Detail::Attribute(attribute::BYTES_SENT, Value::Unsigned(bytes)) => bytes_sent = bytes,
                Detail::Attribute(attribute::BYTES_RECEIVED, Value::Unsigned(bytes)) => {
                    bytes_received = bytes
                }
                Detail::Attribute(attribute::PROCESS_GROUP, Value::Text(name)) => {
                    group = timeline.inventory.groups.iter().position(|group| group.name == name);
                }
                _ => {}
            }
            Ok(())
        })?;
        let Some(operation) = function.as_deref().and_then(OperationKind::of).and_then(collective_operation)
        else {
            return Ok(None);
        };
        let written = WrittenCollective { library: self.library, id, group: group.map(|group| group as u32) };
        let comm = self.refer_to(UsedCommunicator::OfCollective(written), Excess::Collectives)?;
        Ok(Some(Collective { operation, comm, root, bytes_sent, bytes_received }))
    }
}
