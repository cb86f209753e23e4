//! How much a profile keeps. The more processes a job has, the less each may.

#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// Buckets of a GPU's time.
    pub buckets: usize,
    /// More steps than this are taken several at a time.
    pub steps: usize,
    /// Those that take the most time are kept.
    pub families: usize,
    /// Of a family's durations, for its median.
    pub quantiles: usize,
    /// Those of a GPU that take the most time are kept.
    pub causes: usize,
}

impl Resolution {
    pub fn for_job_of(processes: usize) -> Self {
        let part = |whole: usize, least, most| (whole / processes.max(1)).clamp(least, most);
        Self {
            buckets: part(1 << 18, 64, 16_384),
            steps: part(1 << 17, 64, 4096),
            families: part(1 << 17, 64, 1024),
            quantiles: part(1 << 14, 9, 4096),
            causes: part(1 << 17, 128, 4096),
        }
    }
}
