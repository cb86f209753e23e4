//! What to try for each fault. A fault whose evidence points to nothing gets no advice.

use anyhow::Result;

use super::names::Names;
use crate::analysis::budget_parts::Part;
use crate::analysis::findings::fault::{Gaps, Manner, Sites, Straggler, Timing, What};
use crate::analysis::per_process::{Site, TotalId};

const RECORD: &str = "Record MPI's calls to see who waits for whom: rocpd2otf2 record -d job -- rocprofv3 --runtime-trace -d job -- ./app";

pub fn advice(what: &What, timing: &Timing, names: &Names<'_>) -> Result<Option<&'static str>> {
    Ok(match what {
        What::Straggler(straggler) => of_straggler(straggler, names)?,
        What::Imbalance(imbalance) => imbalance.site.map(|site| match (site.part, imbalance.extremes) {
            (Part::Idle, _) => "Hosts pause in turn, and each pause stops all. Remove the pauses, or make all ranks take them in the same step.",
            (_, Some(_)) => "Move work from the ranks that have most to those that have least.",
            (_, None) => "Give the ranks equal work in each step, or let them synchronise less often.",
        }),
        What::Order { is_for_receivers: true, .. } => Some("Post the receives earlier with MPI_Irecv, or send with MPI_Isend."),
        What::Order { .. } => Some("If the work is a pipeline, pass it on in smaller pieces, and avoid collectives that drain it."),
        What::Transfer { slowest, .. } if !slowest.is_empty() => Some("Check the link between these ranks, and how they are bound to network cards."),
        What::Transfer { .. } if matches!(timing, Timing::Since { .. }) => Some("Check what changed on the network or in the messages' sizes at that step."),
        What::Transfer { .. } => Some("Overlap these transfers with computation, or send fewer or smaller messages."),
        What::Absent { .. } => Some("Select all ranks. The notes name any that are incomplete."),
        What::Stalled { .. } => Some("Check that no two ranks share a core, and that a rank does not compute for long while a message needs it to call MPI."),
        What::Unsplit { is_unlogged_mpi, .. } => is_unlogged_mpi.then_some(RECORD),
        What::Copies { sites } if names.are_mpi_ranks() && go_both_ways(sites, names)? => Some("If these copies carry MPI's messages, give a GPU-aware MPI the GPU's buffers. If not, copy from pinned memory beside the kernels."),
        What::Copies { sites } => sites.first().map(|(site, _)| of_copies(site, names)).transpose()?,
        What::Gaps(gaps) => of_gaps(gaps, names)?,
        What::Trend(trend) => match trend.part {
            Part::Compute => Some("If the work is meant to stay the same, check the GPUs' clocks and temperatures over the run."),
            Part::Idle => Some("Look for something that the host keeps from every step, like a list that grows."),
            _ => None,
        },
        What::StartUp { .. } => None,
    })
}

fn of_straggler(straggler: &Straggler, names: &Names<'_>) -> Result<Option<&'static str>> {
    let site = straggler.excesses.first().map(|excess| excess.site);
    Ok(match straggler.manner {
        Manner::SlowerThroughout if names.has_device(straggler.culprits[0]) => Some(
            "If its share of the work equals its peers', check this GPU's clocks and temperature. If not, rebalance.",
        ),
        Manner::SlowerThroughout => Some(
            "If its share of the work equals its peers', check its binding to cores and what else runs there. If not, rebalance.",
        ),
        Manner::MoreWork => Some("Only this work is longer, so move some of it to the other ranks."),
        Manner::OwnWork => {
            Some("Its peers lack this work. Spread it over the ranks, or give this rank less of the rest.")
        }
        Manner::Bottleneck => Some("Make this work cheaper, or give it more ranks."),
        Manner::Copies => {
            Some("Check this GPU's link to its host, and that the rank is bound to cores and memory near it.")
        }
        Manner::LateHost => match site {
            Some(site) => of_host(site.range, site.call, names)?
                .or(Some("Speed up this host code, or check the rank's binding to cores.")),
            None => None,
        },
    })
}

fn go_both_ways(sites: &Sites, names: &Names<'_>) -> Result<bool> {
    let copies = sites.iter().filter_map(|(site, _)| site.work).map(|id| names.plain(id));
    let copies = copies.collect::<Result<Vec<_>>>()?;
    Ok(["DEVICE_TO_HOST", "HOST_TO_DEVICE"].iter().all(|way| copies.iter().any(|name| name.contains(way))))
}

fn of_copies(site: &Site, names: &Names<'_>) -> Result<&'static str> {
    let name = |id: Option<TotalId>| id.map(|id| names.plain(id)).transpose().map(Option::unwrap_or_default);
    let (work, call) = (name(site.work)?, name(site.call)?);
    Ok(match () {
        () if work.contains("PAGE_MIGRATE") => {
            "Prefetch these pages with hipMemPrefetchAsync, or keep them in the GPU's memory."
        }
        () if work.contains("Pageable") || (call.starts_with("hipMemcpy") && !call.contains("Async")) => {
            "Keep the data on the GPU, or copy it from pinned memory with hipMemcpyAsync beside the kernels."
        }
        () => "Keep the data on the GPU, or copy it on another stream beside the kernels.",
    })
}

fn of_gaps(gaps: &Gaps, names: &Names<'_>) -> Result<Option<&'static str>> {
    let call = gaps.sites.first().and_then(|(site, _)| site.call);
    let is_queued = gaps.sites.first().is_some_and(|(site, _)| site.is_queued);
    Ok(of_host(gaps.range, call, names)?.or(match gaps {
        Gaps { may_be_mpi: true, .. } => Some(RECORD),
        Gaps { are_short: true, synchronisation: Some(_), .. } => Some(
            "Drop the synchronisations whose results the host does not need, so that it can launch ahead.",
        ),
        Gaps { are_short: true, .. } => Some(
            "The host cannot launch fast enough. Capture the step in a HIP graph, or fuse small kernels.",
        ),
        Gaps { synchronisation: Some(_), .. } if !is_queued => {
            Some("Launch the next kernels before this host code runs, or move it to another thread.")
        }
        _ => None,
    }))
}

/// Advice for a host that is in a range or a call whose name says what it does.
fn of_host(range: Option<TotalId>, call: Option<TotalId>, names: &Names<'_>) -> Result<Option<&'static str>> {
    let has = |id: Option<TotalId>, words: &[&str]| {
        let name = id.map(|id| names.plain(id)).transpose()?.unwrap_or_default().to_lowercase();
        anyhow::Ok(words.iter().any(|word| name.contains(word)))
    };
    Ok(match () {
        () if has(call, &["malloc", "hipfree", "hiphostfree"])? => {
            Some("Allocate once before the loop, or take the memory from a pool, as hipMallocAsync does.")
        }
        () if call.is_some_and(|call| names.is_file_call(call))
            || has(range, &["checkpoint", "restart"])? =>
        {
            Some("Write less often, or in the background while the next steps run.")
        }
        () if has(range, &["loader", "data", "batch"])? => {
            Some("Load the next batch while the GPU works: use more workers, and prefetch.")
        }
        () => None,
    })
}
