//! How much detail a profile keeps. The more processes a job has, the less each profile may keep.

#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// How many buckets a GPU's time is divided into.
    pub buckets: usize,
    /// More steps than this are taken several at a time.
    pub steps: usize,
    /// How many families of ranges are kept, by falling time.
    pub families: usize,
    /// How many of a family's durations are kept for its median.
    pub quantiles: usize,
    /// How many causes are kept for each GPU, by falling time.
    pub causes: usize,
}

impl Resolution {
    pub fn for_job_of(processes: usize) -> Self {
        let share = |whole: usize, least, most| (whole / processes.max(1)).clamp(least, most);
        Self {
            buckets: share(1 << 18, 64, 16_384),
            steps: share(1 << 17, 64, 4096),
            families: share(1 << 17, 64, 1024),
            quantiles: share(1 << 14, 9, 4096),
            causes: share(1 << 17, 128, 4096),
        }
    }
}
