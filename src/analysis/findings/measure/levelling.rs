//! Works out how a replay makes one GPU's step as long as another step.

use std::array::from_fn;

use super::site_table::SiteTimes;

/// Returns the share of each site's time to take out, so that `own` adds up to as much as `target`. A negative share adds
/// time.
///
/// Time is taken from the sites at which the GPU has more than the target. The sites are not made equal one by one, since
/// a rank at the edge of a domain does the same work between other MPI calls than its peers do.
pub fn shares_removed(own: &SiteTimes, target: &SiteTimes) -> SiteTimes {
    let total: f32 = own.iter().sum();
    let too_much = total - target.iter().sum::<f32>();
    let excess: SiteTimes = from_fn(|entry| (own[entry] - target[entry]).max(0.0));
    let all_excess: f32 = excess.iter().sum();
    from_fn(|entry| match own[entry] {
        0.0 => 0.0,
        _ if too_much <= 0.0 || all_excess == 0.0 => too_much / total,
        time => too_much * (excess[entry] / all_excess) / time,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levelled(own: [f32; 2], target: [f32; 2]) -> [f32; 2] {
        let padded = |times: [f32; 2]| from_fn(|entry| times.get(entry).copied().unwrap_or(0.0));
        let shares = shares_removed(&padded(own), &padded(target));
        from_fn(|entry| (own[entry] * (1.0 - shares[entry])).round())
    }

    #[test]
    fn only_the_excess_of_the_total_goes_and_from_where_it_is() {
        assert_eq!(levelled([13.0, 5.0], [10.0, 5.0]), [10.0, 5.0]);
        assert_eq!(levelled([13.0, 0.0], [0.0, 10.0]), [10.0, 0.0]);
        assert_eq!(levelled([4.0, 4.0], [8.0, 0.0]), [4.0, 4.0]);
        assert_eq!(levelled([4.0, 2.0], [6.0, 6.0]), [8.0, 4.0]);
        assert_eq!(levelled([0.0, 0.0], [3.0, 4.0]), [0.0, 0.0]);
    }
}
