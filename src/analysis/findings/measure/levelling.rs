//! Works out how a replay makes one GPU's step like another step.

use std::array::from_fn;

use super::site_table::SiteTimes;

/// A site is stretched to at most this many times its length. Where the GPU hardly has the site, it probably does that
/// work under another name, as a rank at the edge of a domain does before another MPI call than its peers.
const MOST_STRETCHED: f32 = 10.0;

/// Returns the share of each site's time to take out, so that `own` becomes `target`. A negative share adds time.
///
/// The target has a further `elsewhere` nanoseconds at other sites. That, and time which cannot be added at its site,
/// stays where the GPU has more than the target.
pub fn shares_removed(own: &SiteTimes, target: &SiteTimes, elsewhere: f32) -> SiteTimes {
    let reached: SiteTimes = from_fn(|entry| target[entry].min(MOST_STRETCHED * own[entry]));
    let unplaced = elsewhere + target.iter().sum::<f32>() - reached.iter().sum::<f32>();
    let excess: f32 = own.iter().zip(reached).map(|(own, reached)| (own - reached).max(0.0)).sum();
    let kept = if excess > 0.0 { (unplaced / excess).clamp(0.0, 1.0) } else { 0.0 };
    from_fn(|entry| match own[entry] - reached[entry] {
        0.0 => 0.0,
        more if more > 0.0 => more * (1.0 - kept) / own[entry],
        less => less / own[entry],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levelled(own: [f32; 2], target: [f32; 2], elsewhere: f32) -> [f32; 2] {
        let padded = |times: [f32; 2]| from_fn(|entry| times.get(entry).copied().unwrap_or(0.0));
        let shares = shares_removed(&padded(own), &padded(target), elsewhere);
        from_fn(|entry| (own[entry] * (1.0 - shares[entry])).round())
    }

    #[test]
    fn time_goes_where_the_target_has_it_or_else_stays() {
        assert_eq!(levelled([13.0, 5.0], [10.0, 5.0], 0.0), [10.0, 5.0]);
        assert_eq!(levelled([13.0, 2.0], [10.0, 5.0], 0.0), [10.0, 5.0]);
        assert_eq!(levelled([13.0, 0.0], [0.0, 10.0], 0.0), [10.0, 0.0]);
        assert_eq!(levelled([20.0, 4.0], [0.0, 4.0], 8.0), [8.0, 4.0]);
        assert_eq!(levelled([0.0, 0.0], [3.0, 4.0], 8.0), [0.0, 0.0]);
    }
}
