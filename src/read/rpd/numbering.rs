//! Takes out what the tracer adds to pids and GPU numbers when several nodes write one file.

/// A node's ids begin at a multiple of 2^48, and so its sessions at a multiple of 2^16.
const NODE_BITS: u32 = 16;

/// What each further node adds to pids and GPU numbers. Both are 0 in files that cannot have several nodes.
#[derive(Clone, Copy, Default)]
pub struct Strides {
    pub pid: i64,
    pub gpu: i64,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub number: i64,
    strides: Strides,
}

impl Node {
    pub fn of_session(session: i64, strides: Strides) -> Self {
        Self { number: if strides.pid > 0 { session >> NODE_BITS } else { 0 }, strides }
    }

    /// Removes the node's offset from a pid or a thread's id.
    #[inline]
    pub fn local_pid(self, recorded: i64) -> i64 {
        self.without_offset(recorded, self.strides.pid)
    }

    pub fn local_gpu(self, recorded: i64) -> i64 {
        self.without_offset(recorded, self.strides.gpu)
    }

    #[inline]
    fn without_offset(self, recorded: i64, stride: i64) -> i64 {
        let added = self.number.saturating_mul(stride);
        if added > 0 && recorded >= added { recorded - added } else { recorded }
    }
}
