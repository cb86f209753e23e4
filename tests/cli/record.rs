//! `record`, on a C program and a fake MPI that the tests compile.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mpi_log::{
    Communicator, Ending, Event, Header, Origin, Outcome, Reader, Record, RequestId, SendMode, Site,
};
use rustix::time::{ClockId, clock_gettime};

use crate::support::{PROGRAM, Run, Scratch};

struct Call {
    site: Site,
    thread: u32,
    start: u64,
    events: Vec<Event>,
}

struct Log {
    header: Header,
    calls: Vec<Call>,
    communicators: Vec<Communicator>,
    outcome: Outcome,
}

impl Log {
    fn read(path: &Path) -> Option<Self> {
        let mut reader = Reader::new(File::open(path).unwrap()).ok()?;
        let (mut calls, mut communicators) = (Vec::new(), Vec::new());
        while let Some(record) = reader.next_record().unwrap() {
            match record {
                Record::Call(call, site) => {
                    let (thread, start) = (call.thread, call.start);
                    calls.push(Call { site: site.clone(), thread, start, events: call.events.into() });
                }
                Record::Communicator(communicator) => communicators.push(communicator),
                Record::Gap => panic!("a gap"),
            }
        }
        Some(Self { header: reader.header().clone(), calls, communicators, outcome: reader.outcome() })
    }

    /// The only log of a run, after checking that it is sound and how it ends.
    #[track_caller]
    fn of(scratch: &Scratch, ending: Ending) -> Self {
        let [path] = &logs(scratch)[..] else { panic!("{:?}", logs(scratch)) };
        let log = Self::read(path).unwrap();
        assert_eq!((log.outcome.ending, log.outcome.is_sound()), (Some(ending), true));
        log
    }

    fn functions(&self) -> Vec<&str> {
        self.calls.iter().map(|call| call.site.function.as_str()).collect()
    }

    /// Those after the two sends with which the program always starts.
    fn events(&self) -> Vec<Event> {
        self.calls.iter().flat_map(|call| call.events.clone()).skip(2).collect()
    }
}

fn logs(scratch: &Scratch) -> Vec<PathBuf> {
    fs::read_dir(scratch.path("job")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn compile(scratch: &Scratch, source: &str, arguments: &str) {
    let source = format!("{}/tests/cli/record/{source}.c", env!("CARGO_MANIFEST_DIR"));
    Run::of(scratch.program("cc").args(["-std=gnu11", "-fPIC", &source]).args(arguments.split(' ')))
        .succeeds();
}

const LINK_MPI: &str = "-L. -lfake -Wl,-rpath,$ORIGIN -pthread -ldl";

fn with_program() -> Scratch {
    let scratch = Scratch::new();
    compile(&scratch, "fake_mpi", "-shared -o libfake.so");
    compile(&scratch, "program", &format!("-o program -rdynamic {LINK_MPI}"));
    scratch
}

/// The library is unpacked into the scratch folder.
fn record(scratch: &Scratch, command: &str) -> Command {
    let mut record = scratch.command(&format!("record -d job -- {command}"));
    record.env("TMPDIR", scratch.path(""));
    record
}

fn recorded(case: &str) -> Log {
    let scratch = with_program();
    assert_eq!(Run::of(&mut record(&scratch, &format!("./program {case}"))).succeeds().stderr, "");
    Log::of(&scratch, Ending::Finalized)
}

#[track_caller]
fn warns_once(run: Run, text: &str) {
    assert_eq!(run.succeeds().says(text).stderr.lines().count(), 1);
}

fn send(request: Option<u64>, tag: u32, bytes: u64) -> Event {
    let request = request.map(RequestId);
    Event::Send { request, communicator: 0, destination: 0, tag, bytes, mode: SendMode::Standard }
}

#[test]
fn a_log_says_who_called_what_when_and_from_where_and_holds_no_secret() {
    let scratch = with_program();
    let now = || Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap().as_nanos() as u64;
    let mut command = record(&scratch, "./program plain password");
    let before = now();
    let mut child = command.env("SLURM_JOB_ID", "42").env("SLURM_STEP_ID", "password").spawn().unwrap();
    assert!(child.wait().unwrap().success());

    let (log, pid) = (Log::of(&scratch, Ending::Finalized), child.id());
    let host = rustix::system::uname().nodename().to_str().unwrap().to_owned();
    let Header { program, library, slurm_job, slurm_step, world_size, .. } = &log.header;
    assert_eq!((&log.header.host, log.header.pid, *world_size), (&host, pid, 1));
    assert_eq!(
        (&**program, &**library, *slurm_job, *slurm_step),
        ("program", "MPICH Version: 0.1", Some(42), None)
    );
    assert_eq!(log.functions(), ["MPI_Init", "MPI_Send", "MPI_Send", "MPI_Finalize"]);
    assert!(log.calls.iter().all(|call| call.thread == pid && (before..now()).contains(&call.start)));
    let Call { site, events, .. } = &log.calls[2];
    assert_eq!(
        (&*site.module, &*site.symbol, &events[..]),
        ("program", "send_many", &[send(None, 1, 12)][..])
    );
    let text = String::from_utf8_lossy(&scratch.read(&format!("job/{host}_{pid}.mpilog"))).into_owned();
    assert!(!text.contains("password") && !text.contains("content"));
}

#[test]
fn shared_handles_nested_calls_and_truncated_messages_are_logged_right() {
    let completed = |id| Event::SendCompleted { request: RequestId(id) };
    let truncated =
        Event::Received { request: None, communicator: 0, source: 0, tag: 9, bytes: (1 << 32) + 4 };
    let posted = [0, 1, 2].map(|id| send(Some(id), 0, 4 * id));
    let expected =
        [&posted[..], &[2, 1, 0].map(completed), &[Event::Failed { code: 14 }, truncated]].concat();
    assert_eq!(recorded("requests").events(), expected);
}

#[test]
fn a_reused_handle_is_a_new_communicator_and_an_unseen_one_has_no_key() {
    let [world, first, second, unseen] = &recorded("communicators").communicators[..] else { panic!() };
    let origins = [0, 1].map(|number| Origin::Parent { parent: world.id, number });
    assert_eq!([first.origin, second.origin], origins);
    assert!(first.key.is_some() && first.key != second.key && first.key != world.key);
    assert_eq!((unseen.origin, unseen.key), (Origin::Unseen, None));
}

#[test]
fn large_count_calls_work_on_an_mpi_that_has_none() {
    let events = recorded("large").events();
    assert_eq!(events[0], send(None, 7, 20));
    assert!(matches!(events[1..], [Event::Collective { bytes_sent: 8, bytes_received: 8, .. }]));
}

#[test]
fn every_thread_is_recorded_in_order_and_no_forked_child() {
    let mut tags = BTreeMap::<u32, Vec<u32>>::new();
    for call in recorded("threads").calls {
        if let [Event::Send { tag, .. }] = call.events[..] {
            tags.entry(call.thread).or_default().push(tag);
        }
    }
    let mut counts = Vec::from_iter(tags.values().map(Vec::len));
    counts.sort();
    assert_eq!(counts, [2, 50_000, 50_000, 50_000, 50_000]);
    assert!(tags.values().all(|tags| tags.iter().copied().eq(0..tags.len() as u32)));
}

#[test]
fn an_mpi_that_one_module_loads_is_found_and_a_process_without_one_is_left_alone() {
    let scratch = with_program();
    compile(&scratch, "program", &format!("-shared -o program.so {LINK_MPI}"));
    compile(&scratch, "loader", "-o loader -ldl");
    assert_eq!(Run::of(&mut record(&scratch, "./loader")).succeeds().stderr, "");
    assert!(logs(&scratch).is_empty());
    Run::of(&mut record(&scratch, "./loader plain")).succeeds();
    assert_eq!(Log::of(&scratch, Ending::Finalized).calls.len(), 4);
}

#[test]
fn an_unknown_mpi_runs_unrecorded() {
    let scratch = with_program();
    warns_once(Run::of(record(&scratch, "./program many").env("VERSION", "Odd MPI 1")), "(Odd MPI 1)");
    assert!(logs(&scratch).is_empty());
}

#[test]
fn a_failed_write_stops_the_recording_and_not_the_program() {
    let scratch = with_program();
    scratch.write("limited", "ulimit -f 200; exec ./program many");
    warns_once(Run::of(&mut record(&scratch, "sh limited")), "File too large");
    assert!((5_000..30_000).contains(&Log::of(&scratch, Ending::WriteFailed).calls.len()));
}

#[test]
fn requests_that_are_never_completed_take_no_more_than_16_mib() {
    let scratch = with_program();
    warns_once(Run::of(&mut record(&scratch, "./program leak")), "16 MiB");
    assert!(Log::of(&scratch, Ending::MemoryLimit).calls.len() > 40_000);
}

#[test]
fn a_file_of_the_program_that_gets_the_logs_descriptor_is_not_written() {
    let scratch = with_program();
    warns_once(Run::of(&mut record(&scratch, "./program close")), "Bad file descriptor");
    assert_eq!(scratch.read("result"), b"");
}

#[test]
fn a_rank_that_hangs_and_is_killed_leaves_its_calls_and_its_polls() {
    let scratch = with_program();
    let (mut child, started) = (record(&scratch, "./program hang").spawn().unwrap(), Instant::now());
    let has_polls =
        || logs(&scratch).first().and_then(|path| Log::read(path)).is_some_and(|log| log.calls.len() > 3);
    while !has_polls() && started.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(50));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let log = Log::of(&scratch, Ending::Killed);
    assert_eq!(log.functions()[..4], ["MPI_Init", "MPI_Send", "MPI_Send", "MPI_Iprobe"]);
    assert!(matches!(log.events()[0], Event::FailedPolls { .. }));
}

#[test]
fn a_rank_that_ends_without_finalizing_loses_nothing() {
    for (case, last) in [("exit", "MPI_Send"), ("abort", "MPI_Abort")] {
        let scratch = with_program();
        Run::of(&mut record(&scratch, &format!("./program {case}"))).exits(3);
        assert_eq!(Log::of(&scratch, Ending::Exited).functions().last(), Some(&last));
    }
}

#[test]
fn the_status_and_the_signal_are_the_commands_and_mistakes_have_their_own() {
    let scratch = Scratch::new();
    let signal = record(&scratch, "sh -c").arg("kill -PIPE $$").status().unwrap().signal();
    assert_eq!(signal, Some(libc::SIGPIPE));
    assert_eq!(Run::of(&mut record(&scratch, "echo --mpi -h")).succeeds().stdout, "--mpi -h\n");
    Run::of(&mut record(&scratch, "./absent")).exits(127).says("cannot run ./absent");
    scratch.write("text", "");
    Run::of(&mut record(&scratch, "./text")).exits(126);
    scratch.run("record -d text/job -- true").exits(125).says("cannot write logs to text/job");
    scratch.write("record/run.db", "");
    scratch.run("record").exits(2).says("./record");
    scratch.run("record --help").succeeds().says("srun rocpd2otf2 record");
    scratch.run("--generate man").succeeds().says("rocpd2otf2 record");
}

#[test]
fn many_ranks_start_at_once_under_the_other_name_and_with_odd_paths() {
    let scratch = with_program();
    symlink(PROGRAM, scratch.path("rocpdconv")).unwrap();
    let start = |_| {
        let mut command = scratch.program(scratch.path("rocpdconv").to_str().unwrap());
        command.args(["record", "-d", "job/a b:c", "sh", "-c", "cd job && ../program plain"]);
        command.env("TMPDIR", scratch.path("")).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in Vec::from_iter((0..100).map(start)) {
        assert_eq!(Run::from(child.wait_with_output().unwrap()).succeeds().stderr, "");
    }
    assert_eq!(fs::read_dir(scratch.path("job/a b:c")).unwrap().count(), 100);
}

#[test]
fn the_library_follows_other_preloads_and_lies_only_where_nobody_else_can_change_it() {
    let scratch = Scratch::new();
    let preloaded = |temporary: &str| {
        let mut command = record(&scratch, "printenv LD_PRELOAD");
        let run =
            Run::of(command.env("LD_PRELOAD", "libm.so.6").env("TMPDIR", scratch.path(temporary))).succeeds();
        assert_eq!(run.stderr, "");
        PathBuf::from(run.stdout.trim().strip_prefix("libm.so.6:").unwrap())
    };
    let library = preloaded("");
    assert!(library.starts_with(scratch.path("")));
    fs::write(&library, "damaged").unwrap();
    assert!(fs::read(preloaded("")).unwrap() == mpi_recorder::LIBRARY);

    let private = library.parent().unwrap();
    let name = private.file_name().unwrap().to_str().unwrap();
    for folder in ["a b", "a:b", "open", "linked", &format!("taken/{name}")] {
        fs::create_dir_all(scratch.path(folder)).unwrap();
    }
    symlink(private, scratch.path("linked").join(name)).unwrap();
    for open in [scratch.path("open"), scratch.path("taken").join(name)] {
        fs::set_permissions(open, Permissions::from_mode(0o777)).unwrap();
    }
    for unfit in ["a b", "a:b", "open", "linked", "taken", "absent"] {
        assert!(!preloaded(unfit).starts_with(scratch.path("")), "{unfit}");
    }
}
