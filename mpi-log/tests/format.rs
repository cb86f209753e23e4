//! Writes logs, harms them, and reads them back.

use mpi_log::*;

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Call { thread: u32, site: u32, start: u64, end: u64, events: Vec<Event> },
    Communicator(Communicator),
    Gap,
}

fn header() -> Header {
    Header {
        host: "nöde01".into(),
        machine_id: "0123456789abcdef0123456789abcdef".into(),
        pid: 7001,
        program: "app".into(),
        world_rank: 1,
        world_size: 4,
        library: "Open MPI v4.1.4".into(),
        slurm_job: Some(123_456),
        slurm_step: None,
        opened: 1_000_000,
        opened_unix: 1_800_000_000_000_000_000,
    }
}

fn site() -> Site {
    Site { id: 3, function: "MPI_Wait".into(), module: "app".into(), offset: 0x1234, symbol: "main".into() }
}

fn every_event(number: u64) -> Vec<Event> {
    let (request, communicator, source, tag, bytes) = (RequestId(number), 1, 2, 32767, number);
    vec![
        Event::Send {
            request: Some(request),
            communicator,
            destination: 3,
            tag,
            bytes,
            mode: SendMode::Ready,
        },
        Event::SendCompleted { request },
        Event::ReceivePosted { request: RequestId(0), communicator, source: None, tag: Some(tag) },
        Event::Received { request: None, communicator, source, tag, bytes },
        Event::ReceivedWithoutStatus { request },
        Event::Probed { communicator, source, tag, bytes },
        Event::Cancelled { request },
        Event::Freed { request },
        Event::Collective {
            request: Some(request),
            kind: CollectiveKind::Scatterv,
            communicator,
            number,
            repetition: 5,
            root: Root::Rank { rank: 2 },
            bytes_sent: 8,
            bytes_received: 16,
        },
        Event::CollectiveCompleted { request },
        Event::FailedPolls { count: 1000, time_inside: number },
        Event::CommunicatorFreed { communicator },
        Event::Failed { code: 15 },
    ]
}

fn communicator() -> Item {
    Item::Communicator(Communicator {
        id: 1,
        key: Some(u64::MAX - 5),
        origin: Origin::Parent { parent: 0, number: 9 },
        rank: 1,
        members: [3, 1].into_iter().collect(),
        remote_members: Some([0, 2].into_iter().collect()),
        sources: vec![None, Some(1)],
        destinations: vec![Some(0)],
    })
}

/// Calls of every size, with times that also run backwards, as those of several threads do.
fn random_items(calls: usize) -> Vec<Item> {
    let mut random = fastrand::Rng::with_seed(1);
    let call = |_| {
        let (start, count) = (random.u64(..1 << 50), [0, 1, 1, 2, 13, 238, 239, 300][random.usize(..8)]);
        let events =
            every_event(random.u64(..) >> random.u32(..64)).into_iter().cycle().take(count).collect();
        Item::Call { thread: random.u32(..3), site: 3, start, end: start + random.u64(..9999), events }
    };
    [communicator()].into_iter().chain((0..calls).map(call)).collect()
}

fn write(items: &[Item], ending: Ending) -> Vec<u8> {
    let mut encoder = Encoder::new(&header());
    encoder.site(&site());
    for item in items {
        match item.clone() {
            Item::Call { thread, site, start, end, events } => {
                encoder.call(&Call { thread, site, start, end, events: &events });
            }
            Item::Communicator(communicator) => encoder.communicator(&communicator),
            Item::Gap => unreachable!(),
        }
    }
    encoder.finish(ending)
}

fn read(bytes: &[u8]) -> Result<(Vec<Item>, Outcome), Error> {
    let (mut reader, mut items) = (Reader::new(bytes)?, Vec::new());
    assert_eq!(*reader.header(), header());
    while let Some(record) = reader.next_record()? {
        items.push(match record {
            Record::Call(Call { thread, site: id, start, end, events }, found) => {
                assert!(*found == site() || (items.contains(&Item::Gap) && found.function == "MPI"));
                Item::Call { thread, site: id, start, end, events: events.into() }
            }
            Record::Communicator(communicator) => Item::Communicator(communicator),
            Record::Gap => Item::Gap,
        });
    }
    Ok((items, reader.outcome()))
}

#[test]
fn what_is_written_is_read_with_its_ending() {
    use Ending::*;
    let items = random_items(300);
    for (ending, is_whole) in
        [(Finalized, true), (Exited, true), (Killed, false), (WriteFailed, false), (MemoryLimit, false)]
    {
        let (found, outcome) = read(&write(&items, ending)).unwrap();
        assert!(found == items);
        assert_eq!((outcome.ending, outcome.is_sound(), outcome.is_whole()), (Some(ending), true, is_whole));
    }
}

/// The sample is never written again. If this fails, users' logs no longer open, or the version must change.
#[test]
fn the_sample_of_version_1_is_read_and_written_alike() {
    let call = |thread, start, events| Item::Call { thread, site: 3, start, end: start + 700, events };
    let items = [communicator(), call(7001, 2_000_000, every_event(1 << 40)), call(7002, 1_999_000, vec![])];
    let sample = include_bytes!("version-1.mpilog");
    assert!(is_log(sample));
    assert_eq!(read(sample).unwrap().0, items);
    assert_eq!(write(&items, Ending::Finalized), sample);
}

#[test]
fn other_files_and_versions_are_refused_by_name() {
    assert!(matches!(read(b""), Err(Error::NotALog)));
    assert!(matches!(read(b"SQLite format 3\0"), Err(Error::NotALog)));
    let mut log = write(&[], Ending::Finalized);
    assert!(matches!(read(&log[..40]), Err(Error::NoHeader)));
    log[MAGIC.len()] = 2;
    assert!(matches!(read(&log), Err(Error::Version(2))));
}

#[test]
fn a_cut_log_gives_its_start_and_is_told_from_a_killed_rank() {
    let items = random_items(100);
    for ending in [Ending::Finalized, Ending::Killed] {
        let mut log = write(&items, ending);
        if ending == Ending::Killed {
            let unclosed = preamble(ending, 0);
            log[..unclosed.len()].copy_from_slice(&unclosed);
        }
        for length in (200..log.len()).step_by(997).chain([log.len() - 1]) {
            let (found, outcome) = read(&log[..length]).unwrap();
            assert!(items.starts_with(&found) && (length < log.len() / 2 || found.len() > 20));
            assert_eq!((outcome.damaged_bytes, outcome.is_sound()), (0, ending == Ending::Killed));
        }
    }
}

#[test]
fn damage_is_always_noticed_costs_only_its_blocks_and_invents_nothing() {
    let items = random_items(200);
    let sound = write(&items, Ending::Finalized);
    for seed in 0..300 {
        let (mut random, mut log) = (fastrand::Rng::with_seed(seed), sound.clone());
        let start = random.usize(..if seed % 10 == 0 { 300 } else { log.len() });
        let range = start..(start + random.usize(1..5000)).min(log.len());
        match seed % 7 {
            0 | 1 => log[start] ^= 1 << random.u8(..8),
            2 => random.fill(&mut log[range]),
            3 => log[range].fill(0),
            4 => drop(log.drain(range)),
            5 => {
                drop(log.splice(start..start, sound[start / 2..(start / 2 + 40_000).min(start + 1)].to_vec()))
            }
            _ => log.extend_from_slice(&sound[range]),
        }
        let Ok((found, outcome)) = read(&log) else {
            assert!(start < 200, "seed {seed}: only damage to the header may lose the log");
            continue;
        };
        assert!(!outcome.is_sound(), "seed {seed}");
        assert!(found.len() > items.len() * 2 / 3, "seed {seed}");
        let mut rest = &items[..];
        for (index, part) in found.split(|item| *item == Item::Gap).enumerate() {
            let skipped = if index == 0 { 0 } else { rest.iter().position(|item| *item == part[0]).unwrap() };
            rest = rest[skipped..].strip_prefix(part).unwrap_or_else(|| panic!("seed {seed}"));
        }
    }
}

#[test]
fn a_group_gives_back_its_members_and_a_regular_one_stays_small() {
    let mut random = fastrand::Rng::with_seed(2);
    for size in 0..200 {
        let members = Vec::from_iter((0..size).map(|_| random.u32(..5).checked_sub(1)));
        let mut group = Group::default();
        members.iter().for_each(|member| group.push(*member));
        assert_eq!((Vec::from_iter(group.world_ranks()), group.world_rank(size)), (members, None));
    }
    let Item::Communicator(small) = communicator() else { unreachable!() };
    let large = Communicator { members: (0..100_000).rev().step_by(2).collect(), ..small };
    assert!(write(&[Item::Communicator(large)], Ending::Finalized).len() < 250);
}
