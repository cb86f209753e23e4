//! What a slice shows of the messages and collectives that it took part in.

use crate::model::ExchangePart;

/// A wait may complete thousands of requests. A slice with more than this many shows only their number.
pub const MOST_SHOWN: usize = 4;

/// The names have a prefix, so that those of a send and a receive in one call differ, and no argument of a call has one.
#[derive(Clone, Copy)]
pub enum Field {
    SendTo,
    SendTag,
    SendBytes,
    SendCommunicator,
    ReceiveFrom,
    ReceiveTag,
    ReceiveBytes,
    ReceiveCommunicator,
    CollectiveRoot,
    CollectiveBytesSent,
    CollectiveBytesReceived,
    CollectiveCommunicator,
    RequestCount,
}

impl Field {
    pub const COUNT: usize = Self::RequestCount as usize + 1;

    /// `earlier` is the number of the slice's earlier parts of the same kind. The second send has `send_to_2`.
    pub fn name(self, earlier: usize) -> String {
        let name = match self {
            Self::SendTo => "send_to",
            Self::SendTag => "send_tag",
            Self::SendBytes => "send_bytes",
            Self::SendCommunicator => "send_communicator",
            Self::ReceiveFrom => "receive_from",
            Self::ReceiveTag => "receive_tag",
            Self::ReceiveBytes => "receive_bytes",
            Self::ReceiveCommunicator => "receive_communicator",
            Self::CollectiveRoot => "collective_root",
            Self::CollectiveBytesSent => "collective_bytes_sent",
            Self::CollectiveBytesReceived => "collective_bytes_received",
            Self::CollectiveCommunicator => "collective_communicator",
            Self::RequestCount => "request_count",
        };
        if earlier == 0 { name.into() } else { format!("{name}_{}", earlier + 1) }
    }
}

/// Returns the part's numbers, and the field that names its communicator.
#[inline]
pub fn fields(part: ExchangePart) -> ([(Field, Option<u64>); 3], Field) {
    use Field::*;
    match part {
        ExchangePart::Send { receiver, tag, bytes } => (
            [(SendTo, Some(receiver.into())), (SendTag, Some(tag.into())), (SendBytes, Some(bytes))],
            SendCommunicator,
        ),
        ExchangePart::Receive { sender, tag, bytes } => (
            [(ReceiveFrom, Some(sender.into())), (ReceiveTag, Some(tag.into())), (ReceiveBytes, bytes)],
            ReceiveCommunicator,
        ),
        ExchangePart::Collective { root, bytes_sent, bytes_received, .. } => (
            [
                (CollectiveRoot, root.map(u64::from)),
                (CollectiveBytesSent, Some(bytes_sent)),
                (CollectiveBytesReceived, Some(bytes_received)),
            ],
            CollectiveCommunicator,
        ),
    }
}
