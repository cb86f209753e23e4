//! How much detail a profile keeps. The more processes a job has, the less each profile may keep.

#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// How many buckets a GPU's time is divided into.
    pub buckets: usize,
    /// How many steps are kept singly. In a longer run, consecutive steps are merged.
    pub steps: usize,
    /// How many families of ranges are kept, the longest first. A family is the ranges whose texts differ only in their
    /// numbers.
    pub families: usize,
    /// How many of a family's durations are kept for its median.
    pub quantiles: usize,
    /// How many causes of time, like a kernel or a call that leaves the GPU idle, are kept for each GPU, the longest
    /// first.
    pub causes: usize,
}

impl Resolution {
    pub fn for_job_of(processes: usize) -> Self {
        // Each limit is a total for the job, which bounds the memory of the task that gathers all profiles. A process
        // gets an equal share, but at least enough to be useful and at most what a table or a map can show.
        let per_process = |job_total: usize, least, most| (job_total / processes.max(1)).clamp(least, most);
        Self {
            buckets: per_process(1 << 18, 64, 16_384),
            steps: per_process(1 << 17, 64, 4096),
            families: per_process(1 << 17, 64, 1024),
            quantiles: per_process(1 << 14, 9, 4096),
            causes: per_process(1 << 17, 128, 4096),
        }
    }
}
