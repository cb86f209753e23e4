//! Carries out a large-count call on an MPI that has none.
//!
//! A program that is built for several versions of MPI looks for `MPI_Send_c`, and uses `MPI_Send` if it is
//! missing. Under the recorder it is never missing, so the recorder must do what the program would have done.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ffi::c_int;

use mpi_log::CollectiveKind::*;

use crate::collectives::communicator_position;
use crate::entry::Symbol;
use crate::function::{Action, Arguments, Form, Function};
use crate::invocation::Forward;
use crate::lock::Lock;
use crate::mpi::{Mpi, read};
use crate::start;

/// MPI may read the arrays of a request until it is freed, which is certain once its handle comes again.
static ARRAYS_BY_REQUEST: Lock<BTreeMap<usize, Vec<Vec<c_int>>>> = Lock::new(BTreeMap::new());

/// Does nothing if there is no ordinary variant either, or a count is too large for it.
#[cold]
pub fn narrow(
    symbol: &'static Symbol,
    forward: &mut Forward,
    caller: usize,
    carry_out: impl FnOnce(&'static Symbol, &mut Forward),
) {
    let Some((ordinary, real)) =
        symbol.ordinary.and_then(|ordinary| Some((ordinary, ordinary.next(caller)?)))
    else {
        return;
    };
    let function = symbol.function;
    let Some(arrays) = narrow_arguments(function, &mut forward.arguments) else { return };
    forward.real = real;
    carry_out(ordinary, forward);
    if let Some(mpi) = start::mpi()
        && function.form != Form::Blocking
        && forward.result == 0
        && !arrays.is_empty()
    {
        // SAFETY: MPI has just written the request.
        let request = unsafe { mpi.handle_in(forward.arguments[function.signature.len() - 1], 0) };
        ARRAYS_BY_REQUEST.with(|kept| kept.insert(request, arrays));
    }
}

/// Returns the arrays that the arguments now point to.
fn narrow_arguments(function: &Function, arguments: &mut Arguments) -> Option<Vec<Vec<c_int>>> {
    let mut arrays = Vec::new();
    for (position, letter) in function.signature.bytes().enumerate() {
        let argument = arguments[position];
        match letter {
            b'n' => _ = c_int::try_from(argument as i64).ok()?,
            b'A' if argument != 0 => {
                let length = array_length(start::mpi()?, function, arguments, position)?;
                // SAFETY: The standard asks for an array of this length.
                let wide = (0..length as usize).map(|index| unsafe { read::<i64>(argument, index) });
                // The extra element gives even an empty array a real address.
                let array: Vec<_> =
                    wide.chain([0]).map(|count| count.try_into().ok()).collect::<Option<_>>()?;
                arguments[position] = array.as_ptr() as usize;
                arrays.push(array);
            }
            _ => {}
        }
    }
    Some(arrays)
}

fn array_length(mpi: &Mpi, function: &Function, arguments: &Arguments, position: usize) -> Option<u32> {
    /// The counts and displacements of a send buffer come right after it.
    const LAST_SEND_ARRAY: usize = 2;
    let Action::Collective(kind) = function.action else { return None };
    let communicator = communicator_position(function);
    let (shape, ..) = mpi.shape(arguments[communicator]);
    let root = if shape.remote_size.is_some() { mpi.abi.root } else { shape.rank as c_int };
    let is_for_sending = position <= LAST_SEND_ARRAY;
    Some(match kind {
        Gatherv | Scatterv if arguments[communicator - 1] as c_int != root => 0,
        Alltoallv | Alltoallw if is_for_sending && arguments[0] == mpi.abi.in_place => 0,
        ReduceScatter => shape.size,
        NeighborAlltoallv | NeighborAlltoallw if is_for_sending => shape.destinations,
        NeighborAllgatherv | NeighborAlltoallv | NeighborAlltoallw => shape.sources,
        _ => shape.peers(),
    })
}
