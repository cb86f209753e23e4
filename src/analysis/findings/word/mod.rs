//! Puts a fault into words: a title with its cost, a few short rows of evidence, and what to try.

mod advice;
mod names;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

pub use self::names::Names;
use super::fault::{Cost, Fault, Gaps, Imbalance, Manner, Sites, Straggler, Timing, Trend, What};
use super::finding::{Finding, FindingKind};
use crate::analysis::analysed_process::GpuIndex;
use crate::analysis::per_process::TotalId;
use crate::analysis::units::{percent, quoted, share, size, time};
use crate::support::text::{counted, cut_at_word, printable};

/// A headline is the title, a colon and the cost.
const WIDEST_HEADLINE: usize = 80;
/// A range with one of these in its name is meant to communicate.
const COMMUNICATION_WORDS: [&str; 6] = ["mpi", "halo", "exchange", "comm", "reduc", "ghost"];

type Rows = Vec<(&'static str, String)>;

/// The title and the evidence of a finding.
struct Words<'a> {
    names: &'a Names<'a>,
    /// The width that the cost leaves to the title.
    room: usize,
    rows: Rows,
}

pub fn finding(fault: Fault, names: &Names<'_>) -> Result<Finding> {
    let Fault { what, cost, timing, since, range, cut } = fault;
    let cost_text = if matches!(what, What::StartUp { .. }) { String::new() } else { cost_text(cost) };
    let mut words = Words { names, room: WIDEST_HEADLINE - cost_text.width() - 2, rows: Vec::new() };
    if !matches!(what, What::Trend(_)) {
        words.add_timing(&timing, since.as_deref());
    }
    let (kind, title) = match &what {
        What::Straggler(straggler) => (FindingKind::Straggler, words.straggler(straggler, &timing)?),
        What::Imbalance(imbalance) => (FindingKind::Wait, words.imbalance(imbalance)?),
        What::Order { sites, is_for_receivers } => {
            (FindingKind::Wait, words.order(sites, *is_for_receivers)?)
        }
        What::Transfer { sites, slowest } => {
            (FindingKind::ExposedCommunication, words.transfer(sites, slowest)?)
        }
        What::Absent { sites } => {
            words.add_sites(sites, None)?;
            (FindingKind::Wait, "Ranks wait for others that are not judged here".into())
        }
        What::Stalled { sites, time: each, bytes } => {
            words.add_sites(sites, None)?;
            words.add(
                "each",
                format!(
                    "the mean message has {} and takes {} once both sides are ready",
                    size(*bytes),
                    time(*each)
                ),
            );
            words.add("who", "No rank stands out. No network is that slow, so one side was probably outside MPI or off its core");
            (FindingKind::Wait, "Messages take far longer than their size explains".into())
        }
        What::Unsplit { sites, slowest, .. } => {
            (FindingKind::ExposedCommunication, words.unsplit(sites, slowest)?)
        }
        What::Copies { sites } => {
            words.add_sites(sites, None)?;
            (FindingKind::Copy, "Copies run with no kernel beside them".into())
        }
        What::Gaps(gaps) => (FindingKind::Idle, words.gaps(gaps, cost.has_steps)?),
        What::Trend(trend) => (FindingKind::Trend, words.trend(trend, since.as_deref())?),
        What::StartUp { gpu, wait } => (FindingKind::StartUp, words.start_up(*gpu, *wait)),
    };
    Ok(Finding {
        kind,
        cost: cost.time,
        share: share(cost.time, cost.step),
        is_vague: matches!(
            what,
            What::Imbalance(_)
                | What::Absent { .. }
                | What::Stalled { .. }
                | What::Order { .. }
                | What::Unsplit { .. }
                | What::Gaps(Gaps { may_be_mpi: true, .. })
        ),
        title,
        cost_text,
        evidence: words.rows,
        advice: advice::advice(&what, &timing, names)?.map(Into::into),
        culprits: if let What::Straggler(straggler) = what { straggler.culprits } else { Vec::new() },
        since,
        range,
        cut,
    })
}

/// `2.9 ms a step, 22%`.
fn cost_text(cost: Cost) -> String {
    let per = if cost.has_steps { "a step" } else { "in all" };
    format!("{} {per}, {}", time(cost.time), percent(share(cost.time, cost.step)))
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

impl Words<'_> {
    fn add(&mut self, label: &'static str, text: impl Into<String>) {
        self.rows.push((label, text.into()));
    }

    fn add_timing(&mut self, timing: &Timing, since: Option<&str>) {
        match *timing {
            Timing::Always => {}
            Timing::Since { time: lost, .. } => {
                self.add(
                    "since",
                    format!(
                        "{}, and from then on it costs {} a step",
                        quoted(since.unwrap_or_default()),
                        time(lost)
                    ),
                );
            }
            Timing::Periodic { period, time: lost } => {
                self.add("when", format!("every {period} steps, for {} each time", time(lost)))
            }
            Timing::Sometimes { count, of, time: lost } => {
                self.add(
                    "when",
                    format!(
                        "in {count} of {}, for {} each time",
                        counted(of as u64, "step", "steps"),
                        time(lost)
                    ),
                );
            }
        }
    }

    fn add_sites(&mut self, sites: &Sites, known: Option<TotalId>) -> Result<()> {
        for (site, site_time) in sites {
            self.add("where", format!("{} {}", time(*site_time), self.names.site(site, known)?));
        }
        Ok(())
    }

    /// A title that ends with a name, which is cut to fit.
    fn title_with(&self, beginning: &str, name: TotalId) -> Result<String> {
        let room = self.room.saturating_sub(beginning.width() + 3);
        Ok(format!("{beginning} {}", quoted(&cut_at_word(&printable(&self.names.plain(name)?), room))))
    }

    fn straggler(&mut self, straggler: &Straggler, timing: &Timing) -> Result<String> {
        let Straggler { culprits, waiting, manner, excesses, kernels_longer, traced, worst } = straggler;
        let (names, is_one) = (self.names, culprits.len() == 1);
        let ending = format!("{} {} wait", if is_one { "makes" } else { "make" }, names.count_of(waiting));
        let mut title = capitalised(&format!("{} {ending}", names.who_and_where(culprits)));
        if title.width() > self.room {
            self.add("who", names.who_and_where(culprits));
            title = format!("{} {ending}", names.count_of(culprits));
        }
        for excess in excesses {
            let usual = match manner {
                Manner::Bottleneck => " in each of its own steps".into(),
                _ if excess.usual < 1.0 => "; its peers have none".into(),
                _ => format!("; the median peer has {}", time(excess.usual)),
            };
            self.add("where", format!("{} {}{usual}", time(excess.time), names.site(&excess.site, None)?));
        }
        let (its, it) = if is_one { ("its", "it") } else { ("their", "them") };
        if let Some(longer) = kernels_longer.filter(|longer| *longer > 0.0) {
            let work = if names.has_device(culprits[0]) { "kernels take" } else { "code outside MPI takes" };
            let when = if *timing == Timing::Always { "" } else { " in those steps" };
            self.add("in all", format!("{its} {work} {} longer{when}", percent(longer)));
        }
        if let Some((gpu, lead)) = worst {
            self.add(
                "worst",
                format!("{} computes {} longer than the rest of them", names.who(&[*gpu]), time(*lead)),
            );
        }
        match traced {
            Some(traced) => self.add(
                "waiting",
                format!(
                    "{} of the waiting starts with {it}, and holds up {}",
                    percent(*traced),
                    names.who(waiting)
                ),
            ),
            None => self.add(
                "waiting",
                "not seen in the recording, so the cost is estimated from a comparison with the peers",
            ),
        }
        Ok(title)
    }

    fn imbalance(&mut self, Imbalance { site, extremes, is_estimate }: &Imbalance) -> Result<String> {
        if let Some(site) = site {
            self.add("where", format!("they differ most in their time {}", self.names.site(site, None)?));
        }
        let spread = extremes
            .map(|ends| ends.map(|(gpu, spent)| format!("{} on {}", time(spent), self.names.who(&[gpu]))));
        match spread {
            Some([most, least]) => {
                self.add("who", format!("No rank stands out; that time goes from {least} to {most}"))
            }
            None => self.add("who", "No rank stands out, since the last one changes from step to step"),
        }
        if *is_estimate {
            self.add(
                "waiting",
                "not seen in the recording, so the cost is estimated from a comparison of the ranks",
            );
        }
        Ok("Ranks wait for whichever has most to do".into())
    }

    fn order(&mut self, sites: &Sites, is_for_receivers: bool) -> Result<String> {
        self.add_sites(sites, None)?;
        self.add("who", "No rank stands out, and equal work in each step would not help. It is the order of the work, or its spread within a step");
        Ok(if is_for_receivers {
            "Senders wait until their receives are posted"
        } else {
            "Ranks wait for their turn, as in a pipeline"
        }
        .into())
    }

    fn transfer(&mut self, sites: &Sites, slowest: &[GpuIndex]) -> Result<String> {
        self.add_sites(sites, None)?;
        if slowest.is_empty() {
            return Ok("Overhead of data transferred with no compute beside it".into());
        }
        self.add(
            "who",
            format!(
                "it takes longest for {}; a slow link shows at both ends, so no rank is blamed",
                self.names.who_and_where(slowest)
            ),
        );
        Ok("Data is transferred slowly between some ranks".into())
    }

    fn unsplit(&mut self, sites: &Sites, slowest: &[GpuIndex]) -> Result<String> {
        self.add_sites(sites, None)?;
        if !slowest.is_empty() {
            self.add(
                "who",
                format!(
                    "it takes longest for {}, who may be early or at a slow link",
                    self.names.who_and_where(slowest)
                ),
            );
        }
        self.add("waiting", "not known, since this communication was not matched with all of its members");
        Ok("Communication that may be waiting for other ranks".into())
    }

    fn gaps(&mut self, gaps: &Gaps, has_steps: bool) -> Result<String> {
        let Gaps { range, sites, are_short, synchronisation, may_be_mpi } = gaps;
        let names = self.names;
        let range =
            range.map(|range| anyhow::Ok((!names.is_step(range)?).then_some(range))).transpose()?.flatten();
        if let Some(range) = range {
            self.add(
                "range",
                format!("the GPU has no work while the host is in {}", quoted(&names.plain(range)?)),
            );
        }
        if range.is_none() || sites.iter().any(|(site, _)| site.call.is_some() || site.range != range) {
            self.add_sites(sites, range)?;
        }
        if let Some((call, count)) = synchronisation {
            let per = if has_steps { "a step" } else { "in all" };
            let count = counted(count.round().max(1.0) as u64, "time", "times");
            self.add("after", format!("{}, which a rank calls {count} {per}", quoted(&names.plain(*call)?)));
        }
        if *may_be_mpi {
            self.add("why", "the ranks of this MPI job stop there, and MPI's calls were not recorded");
        }
        let range_name = range.map(|range| names.plain(range)).transpose()?.map(|name| name.to_lowercase());
        let is_meant_to_communicate =
            range_name.is_none_or(|name| COMMUNICATION_WORDS.iter().any(|word| name.contains(word)));
        let only_call = sites.first().and_then(|(site, _)| site.call).filter(|_| sites.len() == 1);
        match (range.or(only_call), synchronisation) {
            _ if *may_be_mpi && is_meant_to_communicate => {
                Ok("Gaps on all ranks that are probably MPI".into())
            }
            (Some(name), _) if *may_be_mpi => self.title_with("Host code, or probably MPI, in", name),
            (_, Some(_)) if *are_short => Ok("Synchronising leaves the GPU many short gaps".into()),
            _ if *are_short => Ok("Slow launching leaves the GPU many short gaps".into()),
            (Some(name), _) => self.title_with("No work starts during", name),
            (None, _) => Ok("The GPU has no work".into()),
        }
    }

    fn trend(&mut self, trend: &Trend, since: Option<&str>) -> Result<String> {
        let Trend { before, after, is_gradual, is_of_work, part, site } = trend;
        if let Some(since) = since.filter(|_| !is_gradual) {
            self.add("since", quoted(since));
        }
        let place = site.map(|site| self.names.site(&site, None)).transpose()?;
        self.add(
            "where",
            format!(
                "{} grows{}",
                part.name(),
                place.map_or(String::new(), |place| format!(", most of all {place}"))
            ),
        );
        let subject = if *is_of_work { "A step's work" } else { "A step" };
        Ok(format!(
            "{subject} {} from {} to {}",
            if *is_gradual { "creeps up" } else { "jumps" },
            time(*before),
            time(*after)
        ))
    }

    fn start_up(&mut self, gpu: GpuIndex, wait: f64) -> String {
        self.add(
            "who",
            format!(
                "{}, as ranks do that start or begin to record at different times",
                self.names.who_and_where(&[gpu])
            ),
        );
        self.add("cost", "nothing in the steps, but the wait is in the totals of the kernels");
        format!("A rank waits {} before the steady steps", time(wait))
    }
}
