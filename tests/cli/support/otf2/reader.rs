//! Fills a [`Trace`] from libotf2's callbacks.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::slice;

use super::messages::Event;
use super::*;

/// Ids must be dense and in the order written.
fn define<T>(list: &mut Vec<T>, id: impl Into<u64>, value: T) {
    assert_eq!(list.len() as u64, id.into());
    list.push(value);
}

/// Sets a callback whose body sees the trace as `$trace`.
macro_rules! on {
    ($set:ident($callbacks:ident), |$trace:ident, $($name:tt: $kind:ty),*| $body:expr) => {{
        unsafe extern "C" fn callback(data: *mut c_void, $($name: $kind),*) -> OTF2_CallbackCode {
            let $trace = &mut *data.cast::<Trace>();
            $body;
            OTF2_CALLBACK_SUCCESS
        }
        ok($set($callbacks, Some(callback)));
    }};
    ($set:ident($callbacks:ident), [$trace:ident, $location:ident, $time:ident, $list:tt] |$($name:tt: $kind:ty),*| $body:expr) => {{
        unsafe extern "C" fn callback(
            $location: u64, $time: u64, _: u64, data: *mut c_void, $list: *mut OTF2_AttributeList, $($name: $kind),*
        ) -> OTF2_CallbackCode {
            let $trace = &mut *data.cast::<Trace>();
            $body;
            OTF2_CALLBACK_SUCCESS
        }
        ok($set($callbacks, Some(callback)));
    }};
}

#[track_caller]
fn ok(code: OTF2_ErrorCode) {
    assert_eq!(code, OTF2_SUCCESS);
}

pub fn read(anchor: &Path) -> Trace {
    let mut trace = Trace::default();
    unsafe {
        let reader = OTF2_Reader_Open(CString::new(anchor.to_str().unwrap()).unwrap().as_ptr());
        assert!(!reader.is_null());
        ok(OTF2_Reader_SetSerialCollectiveCallbacks(reader));
        read_definitions(reader, &mut trace);
        read_events(reader, &mut trace);
        ok(OTF2_Reader_Close(reader));
    }
    assert_eq!(std::fs::read_dir(anchor.with_extension("")).unwrap().count(), 2 * trace.locations.len());
    rules::check(&trace);
    let locations = std::mem::take(&mut trace.locations).into_iter();
    (trace.locations, trace.empty_threads) = locations.partition(|location| location.declared_events > 0);
    trace
}

unsafe fn read_definitions(reader: *mut OTF2_Reader, trace: &mut Trace) {
    let c = OTF2_GlobalDefReaderCallbacks_New();
    on!(
        OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(c),
        |t, ticks: u64, first: u64, length: u64, _: u64| {
            assert_eq!(ticks, 1_000_000_000);
            t.clock = (first, first + length)
        }
    );
    on!(OTF2_GlobalDefReaderCallbacks_SetStringCallback(c), |t, id: u32, text: *const c_char| {
        define(&mut t.strings, id, CStr::from_ptr(text).to_str().unwrap().into())
    });
    on!(OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(c), |t, id: u32, name: u32, _: u32, kind: u8| {
        t.attribute_types.push(kind);
        let name = t.text(name);
        define(&mut t.attributes, id, name)
    });
    on!(
        OTF2_GlobalDefReaderCallbacks_SetRegionCallback(c),
        |t,
         id: u32,
         name: u32,
         canonical: u32,
         description: u32,
         role: u8,
         paradigm: u8,
         _: u32,
         _: u32,
         _: u32,
         _: u32| {
            let [name, canonical_name, description] = [name, canonical, description].map(|id| t.text(id));
            define(
                &mut t.regions,
                id,
                Region { name, canonical_name, description, role: role.into(), paradigm: paradigm.into() },
            )
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetGroupCallback(c),
        |t, id: u32, name: u32, kind: u8, paradigm: u8, flags: u32, count: u32, members: *const u64| {
            t.group_flags.push(flags);
            t.group_paradigms.push(paradigm.into());
            let group = (t.text(name), kind.into(), slice::from_raw_parts(members, count as usize).to_vec());
            define(&mut t.member_groups, id, group)
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(c),
        |t, id: u32, name: u32, class: u32, parent: u32| {
            let above = if id == 0 { String::new() } else { format!("{} > ", t.nodes[parent as usize].name) };
            let node = Node {
                name: t.text(name),
                place: format!("{above}{} ({})", t.text(name), t.text(class)),
                properties: BTreeMap::new(),
            };
            define(&mut t.nodes, id, node)
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodePropertyCallback(c),
        |t, node: u32, name: u32, kind: u8, value: OTF2_AttributeValue| {
            let (name, value) = (t.text(name), t.value(kind, value));
            t.nodes[node as usize].properties.insert(name, value)
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(c),
        |t, id: u32, name: u32, kind: u8, node: u32, creator: u32| {
            t.group_kinds.push((kind.into(), node as usize, creator));
            let creator = if creator == UNDEFINED {
                String::new()
            } else {
                format!(", by {}", t.groups[creator as usize].name)
            };
            let group = Node {
                name: t.text(name),
                place: format!("{}{creator}", t.nodes[node as usize].name),
                properties: BTreeMap::new(),
            };
            define(&mut t.groups, id, group)
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetLocationGroupPropertyCallback(c),
        |t, group: u32, name: u32, kind: u8, value: OTF2_AttributeValue| {
            let (name, value) = (t.text(name), t.value(kind, value));
            t.groups[group as usize].properties.insert(name, value)
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetLocationCallback(c),
        |t, id: u64, name: u32, kind: u8, declared_events: u64, group: u32| {
            let group_id = group as usize;
            let (name, group) = (t.text(name), t.groups[group_id].name.clone());
            define(
                &mut t.locations,
                id,
                Location {
                    id,
                    name,
                    kind: kind.into(),
                    group,
                    group_id,
                    declared_events,
                    ..Location::default()
                },
            )
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(c),
        |t, id: u32, name: u32, _: u32, _: u8, _: u8, kind: u8, base: u8, exponent: i64, unit: u32| {
            t.member_types.push(kind);
            let base = if u32::from(base) == OTF2_BASE_BINARY { 2 } else { 10 };
            let scale = if exponent == 0 { String::new() } else { format!("{base}^{exponent} ") };
            let member = format!("{} [{scale}{}]", t.text(name), t.text(unit));
            define(&mut t.metric_members, id, member)
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(c),
        |t, id: u32, _: u8, members: *const u32, _: u8, recorder_kind: u8| {
            t.metric_kinds.push((t.member_types[*members as usize], recorder_kind.into()));
            define(&mut t.metrics, id, t.metric_members[*members as usize].clone())
        }
    );
    on!(OTF2_GlobalDefReaderCallbacks_SetMetricClassRecorderCallback(c), |t, metric: u32, location: u64| {
        assert!((metric as usize) < t.metrics.len() && (location as usize) < t.locations.len());
        assert!(t.declared_recorders.insert((metric, location)))
    });
    on!(OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeDomainCallback(c), |t, node: u32, domain: u8| {
        t.domains.insert(node as usize, domain.into())
    });
    on!(OTF2_GlobalDefReaderCallbacks_SetParadigmCallback(c), |t, paradigm: u8, _: u32, class: u8| {
        assert_eq!(rules::class_of(paradigm.into()), Some(class.into()));
        assert!(t.paradigms.insert(paradigm.into(), false).is_none())
    });
    on!(
        OTF2_GlobalDefReaderCallbacks_SetParadigmPropertyCallback(c),
        |t, paradigm: u8, property: u8, _: u8, value: OTF2_AttributeValue| {
            assert_eq!(u32::from(property), OTF2_PARADIGM_PROPERTY_RMA_ONLY);
            *t.paradigms.get_mut(&paradigm.into()).unwrap() = value.uint8 != 0
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetCommCallback(c),
        |t, id: u32, name: u32, group: u32, _: u32, _: u32| {
            let (paradigm, members) = rules::members_of(t, group as usize);
            let has_global_ranks = t.group_flags[group as usize] == OTF2_GROUP_FLAG_GLOBAL_MEMBERS;
            let communicator = Communicator { name: t.text(name), paradigm, members, has_global_ranks };
            define(&mut t.communicators, id, communicator)
        }
    );
    on!(
        OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(c),
        |t, id: u32, _: u32, communicator: u32, _: u32| {
            assert!((communicator as usize) < t.communicators.len());
            define(&mut t.rma_communicators, id, communicator as usize)
        }
    );
    let definitions = OTF2_Reader_GetGlobalDefReader(reader);
    ok(OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, c, (&raw mut *trace).cast()));
    ok(OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &mut 0));
    OTF2_GlobalDefReaderCallbacks_Delete(c);
}

/// The macro cannot parse a callback without fields.
unsafe extern "C" fn on_collective_begin(
    location: u64,
    time: u64,
    _: u64,
    data: *mut c_void,
    _: *mut OTF2_AttributeList,
) -> OTF2_CallbackCode {
    assert!((*data.cast::<Trace>()).at(location, time).collective_start.replace(time).is_none());
    OTF2_CALLBACK_SUCCESS
}

unsafe fn read_events(reader: *mut OTF2_Reader, trace: &mut Trace) {
    let c = OTF2_EvtReaderCallbacks_New();
    on!(OTF2_EvtReaderCallbacks_SetEnterCallback(c), [t, location, time, list] |region: u32| {
        let attribute = |index| {
            let (mut id, mut kind, mut value) = (0, 0, OTF2_AttributeValue { uint64: 0 });
            ok(OTF2_AttributeList_GetAttributeByIndex(list, index, &mut id, &mut kind, &mut value));
            assert_eq!(kind, t.attribute_types[id as usize]);
            (t.attributes[id as usize].clone(), t.value(kind, value))
        };
        let attributes = (0..OTF2_AttributeList_GetNumberOfElements(list)).map(attribute).collect();
        let name = t.regions[region as usize].name.clone();
        t.at(location, time).lane.begin(name, time, attributes)
    });
    on!(OTF2_EvtReaderCallbacks_SetLeaveCallback(c), [t, location, time, _] |region: u32| {
        let name = t.regions[region as usize].name.clone();
        assert_eq!(t.at(location, time).lane.end(time).name, name)
    });
    on!(OTF2_EvtReaderCallbacks_SetMetricCallback(c), [t, location, time, _] |metric: u32, _: u8, kind: *const u8, value: *const OTF2_MetricValue| {
        let value = if u32::from(*kind) == OTF2_TYPE_DOUBLE { (*value).floating_point } else { (*value).unsigned_int as f64 };
        assert_eq!(*kind, t.metric_kinds[metric as usize].0);
        t.recorders.insert((metric, location));
        let metric = format!("{} of {}", t.metrics[metric as usize], t.scope(location));
        t.at(location, time).metrics.entry(metric).or_default().push((time, value))
    });
    on!(OTF2_EvtReaderCallbacks_SetRmaWinCreateCallback(c), [t, location, time, _] |window: u32| {
        t.at(location, time).rma.push(format!("create window {window}"))
    });
    on!(OTF2_EvtReaderCallbacks_SetRmaWinDestroyCallback(c), [t, location, time, _] |_: u32| t.at(location, time).rma.push("destroy".into()));
    on!(OTF2_EvtReaderCallbacks_SetRmaGetCallback(c), [t, location, time, _] |rma_win: u32, remote: u32, bytes: u64, id: u64| {
        t.use_rma_win(rma_win, location, remote);
        t.at(location, time).rma.push(format!("get #{id} of {bytes} from {remote} @{time}"))
    });
    on!(OTF2_EvtReaderCallbacks_SetRmaPutCallback(c), [t, location, time, _] |rma_win: u32, remote: u32, bytes: u64, id: u64| {
        t.use_rma_win(rma_win, location, remote);
        t.at(location, time).rma.push(format!("put #{id} of {bytes} to {remote} @{time}"))
    });
    on!(OTF2_EvtReaderCallbacks_SetRmaOpCompleteBlockingCallback(c), [t, location, time, _] |_: u32, id: u64| {
        t.at(location, time).rma.push(format!("done #{id} @{time}"))
    });
    ok(OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(c, Some(on_collective_begin)));
    on!(OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(c), [t, location, time, _] |operation: u8, comm: u32, root: u32, sent: u64, received: u64| {
        let at = t.at(location, time);
        let span = *at.lane.open.last().expect("a collective outside any region");
        let follows_another = at.collectives.last().is_some_and(|last| last.span == span);
        assert_eq!(at.collective_start.take(), Some(if follows_another { time } else { at.lane.spans[span].start }));
        t.add_collective(location, time, operation, comm, root, [sent, received])
    });
    on!(OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(c), [t, location, time, _] |request: u64| {
        t.add_mpi(location, time, Event::CollectiveRequest(request))
    });
    on!(OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(c), [t, location, time, _] |operation: u8, comm: u32, root: u32, sent: u64, received: u64, request: u64| {
        t.add_mpi(location, time, Event::CollectiveComplete(request));
        t.add_collective(location, time, operation, comm, root, [sent, received])
    });
    on!(OTF2_EvtReaderCallbacks_SetMpiSendCallback(c), [t, location, time, _] |peer: u32, comm: u32, tag: u32, bytes: u64| {
        t.add_mpi(location, time, Event::Send(t.envelope(location, peer, comm, tag, bytes), None))
    });
    on!(OTF2_EvtReaderCallbacks_SetMpiIsendCallback(c), [t, location, time, _] |peer: u32, comm: u32, tag: u32, bytes: u64, request: u64| {
        t.add_mpi(location, time, Event::Send(t.envelope(location, peer, comm, tag, bytes), Some(request)))
    });
    on!(OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(c), [t, location, time, _] |request: u64| {
        t.add_mpi(location, time, Event::SendComplete(request))
    });
    on!(OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(c), [t, location, time, _] |request: u64| {
        t.add_mpi(location, time, Event::ReceiveRequest(request))
    });
    on!(OTF2_EvtReaderCallbacks_SetMpiRecvCallback(c), [t, location, time, _] |peer: u32, comm: u32, tag: u32, bytes: u64| {
        t.add_mpi(location, time, Event::Receive(t.envelope(location, peer, comm, tag, bytes), None))
    });
    on!(OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(c), [t, location, time, _] |peer: u32, comm: u32, tag: u32, bytes: u64, request: u64| {
        t.add_mpi(location, time, Event::Receive(t.envelope(location, peer, comm, tag, bytes), Some(request)))
    });

    let ids = 0..trace.locations.len() as u64;
    ids.clone().for_each(|id| ok(OTF2_Reader_SelectLocation(reader, id)));
    ok(OTF2_Reader_OpenDefFiles(reader));
    ok(OTF2_Reader_OpenEvtFiles(reader));
    for id in ids {
        let (events, mappings, mut count) =
            (OTF2_Reader_GetEvtReader(reader, id), OTF2_Reader_GetDefReader(reader, id), 0);
        ok(OTF2_Reader_ReadAllLocalDefinitions(reader, mappings, &mut 0));
        ok(OTF2_Reader_CloseDefReader(reader, mappings));
        ok(OTF2_Reader_RegisterEvtCallbacks(reader, events, c, (&raw mut *trace).cast()));
        ok(OTF2_Reader_ReadAllLocalEvents(reader, events, &mut count));
        ok(OTF2_Reader_CloseEvtReader(reader, events));
        let location = &trace.locations[id as usize];
        assert!(
            count == location.declared_events
                && location.lane.open.is_empty()
                && location.collective_start.is_none(),
            "{}",
            location.name
        );
    }
    OTF2_EvtReaderCallbacks_Delete(c);
}
