//! Makes the packet that begins a slice.

use std::mem::discriminant;

use anyhow::Result;
use foldhash::HashMap;

use super::annotations::{Annotate, AnnotationName, Annotator};
use super::exchange_annotations::{Field, MOST_SHOWN, fields};
use super::name_iids::NameIids;
use super::process_ids::{ProcessIds, message_flow_id};
use super::proto::{self, AnnotationValue, DebugAnnotation, EventPacket, IidTable};
use super::recent_texts::RecentTexts;
use crate::api::Options;
use crate::model::{ExchangePart, Value};
use crate::timeline::{Detail, Span, Timeline};

/// What the events of a lane refer to.
#[derive(Clone, Copy)]
pub struct LaneContext<'a> {
    pub options: &'a Options,
    pub timeline: &'a Timeline,
    pub ids: &'a ProcessIds,
    pub name_iids: &'a NameIids<'a>,
    /// The lane's number within its process.
    pub number: usize,
}

/// Fills the same packet for each span of a lane, so that nothing is allocated.
pub struct SliceBegin<'a> {
    context: LaneContext<'a>,
    packet: EventPacket,
    /// The texts are kept separately for each [`IidTable`].
    recent_texts: [RecentTexts; IidTable::ALL.len()],
    /// The span's parts in messages and collectives, each with the position of its communicator.
    exchanges: Vec<(ExchangePart, u32)>,
    /// The iids of the names and values of exchanges are kept, so that no call needs a text.
    field_iids: [[Option<u64>; MOST_SHOWN]; Field::COUNT],
    communicator_iids: HashMap<u32, u64>,
}

impl<'a> SliceBegin<'a> {
    pub fn new(context: LaneContext<'a>) -> Self {
        let mut packet = EventPacket::new(context.ids.sequence(), proto::SLICE_BEGIN);
        packet.sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE);
        Self {
            context,
            packet,
            recent_texts: IidTable::ALL.map(|_| RecentTexts::new()),
            exchanges: Vec::new(),
            field_iids: Default::default(),
            communicator_iids: HashMap::default(),
        }
    }

    /// Adds to `received` the flows that must end with the slice. Perfetto drops a flow that ends before it begins, and
    /// a receive often starts before its send.
    #[inline]
    pub fn of(&mut self, span: &Span<'_>, track_uuid: u64, received: &mut Vec<u64>) -> Result<&EventPacket> {
        let LaneContext { options, timeline, ids, name_iids, .. } = self.context;
        let label = timeline.label(span.label);
        self.packet.timestamp = span.times.start;
        self.packet.interned_data = None;
        let name_iid = match span.text {
            Some(text) => self.text_iid(IidTable::EventNames, text)?,
            None => name_iids.refer(IidTable::EventNames, label.name),
        };

        let event = &mut self.packet.track_event;
        event.kind = if label.is_instant { proto::INSTANT } else { proto::SLICE_BEGIN };
        event.track_uuid = track_uuid;
        event.name_iid = Some(name_iid);
        event.category_iid = Some(name_iids.refer(IidTable::Categories, label.category));
        event.debug_annotations.clear();
        event.flow_ids.clear();
        event.terminating_flow_ids.clear();

        let mut annotator = Annotator::new(timeline, options, label);
        span.for_each_detail(|detail| {
            let event = &mut self.packet.track_event;
            match detail {
                Detail::Attribute(name, value) => annotator.attribute(name, value, self)?,
                Detail::FlowOut { flow, .. } => event.flow_ids.push(ids.launch_flow_id(flow)),
                // Perfetto ignores the end of a flow that never began, as for work whose call is not traced.
                Detail::FlowIn(flow) => event.terminating_flow_ids.push(ids.launch_flow_id(flow)),
                Detail::Exchange { id, communicator, part, stage } => {
                    self.exchanges.push((part, communicator));
                    let flows = match part {
                        ExchangePart::Send { .. } => &mut event.flow_ids,
                        _ if label.is_instant => &mut event.terminating_flow_ids,
                        _ => &mut *received,
                    };
                    flows.extend(part.is_end_of_message(stage).then(|| message_flow_id(id)));
                }
                Detail::Transfer(_) | Detail::Collective { .. } | Detail::RowOrigin(_) => {}
            }
            Ok(())
        })?;
        if !self.exchanges.is_empty() {
            self.annotate_exchanges()?;
            self.exchanges.clear();
        }
        annotator.finish(span, self)?;
        Ok(&self.packet)
    }

    fn annotate_exchanges(&mut self) -> Result<()> {
        let count = self.exchanges.len();
        if count > MOST_SHOWN {
            return self.annotate_field(Field::RequestCount, 0, AnnotationValue::Unsigned(count as u64));
        }
        for index in 0..count {
            let (part, communicator) = self.exchanges[index];
            let is_alike = |(other, _): &&(ExchangePart, u32)| discriminant(other) == discriminant(&part);
            let earlier = self.exchanges[..index].iter().filter(is_alike).count();
            let (numbers, communicator_field) = fields(part);
            for (field, number) in numbers {
                number.map_or(Ok(()), |number| {
                    self.annotate_field(field, earlier, AnnotationValue::Unsigned(number))
                })?;
            }
            let name = AnnotationValue::StringIid(self.communicator_iid(communicator)?);
            self.annotate_field(communicator_field, earlier, name)?;
        }
        Ok(())
    }

    #[inline]
    fn annotate_field(&mut self, field: Field, earlier: usize, value: AnnotationValue) -> Result<()> {
        let name_iid = match self.field_iids[field as usize][earlier] {
            Some(known) => known,
            None => {
                let iid = self.text_iid(IidTable::AnnotationNames, &field.name(earlier))?;
                *self.field_iids[field as usize][earlier].insert(iid)
            }
        };
        self.packet.track_event.debug_annotations.push(DebugAnnotation { name_iid, value: Some(value) });
        Ok(())
    }

    fn communicator_iid(&mut self, position: u32) -> Result<u64> {
        if let Some(known) = self.communicator_iids.get(&position) {
            return Ok(*known);
        }
        let name = self.context.timeline.inventory.communicators[position as usize].name();
        let iid = self.text_iid(IidTable::AnnotationValues, &name)?;
        self.communicator_iids.insert(position, iid);
        Ok(iid)
    }

    /// A fresh text is defined in the packet that first refers to it.
    fn text_iid(&mut self, table: IidTable, text: &str) -> Result<u64> {
        let LaneContext { ids, name_iids, number: lane, .. } = self.context;
        let numbered = self.recent_texts[table as usize].number(text)?;
        let iid = name_iids.first_free() + ids.interleaved(lane, numbered.number);
        if numbered.is_fresh {
            self.packet.interned_data.get_or_insert_default().add(table, iid, text);
        }
        Ok(iid)
    }
}

impl Annotate for SliceBegin<'_> {
    #[inline(always)]
    fn annotate(&mut self, name: AnnotationName<'_>, value: Value<&str>) -> Result<()> {
        let name_iids = self.context.name_iids;
        let name_iid = match name {
            AnnotationName::Name(name) => name_iids.refer(IidTable::AnnotationNames, name),
            AnnotationName::Text(text) => self.text_iid(IidTable::AnnotationNames, text)?,
        };
        let value = match value {
            Value::Unsigned(number) => AnnotationValue::Unsigned(number),
            Value::Signed(number) => AnnotationValue::Signed(number),
            Value::Real(number) => AnnotationValue::Real(number),
            Value::Name(name) => {
                AnnotationValue::StringIid(name_iids.refer(IidTable::AnnotationValues, name))
            }
            Value::Text(text) => AnnotationValue::StringIid(self.text_iid(IidTable::AnnotationValues, text)?),
        };
        self.packet.track_event.debug_annotations.push(DebugAnnotation { name_iid, value: Some(value) });
        Ok(())
    }
}
