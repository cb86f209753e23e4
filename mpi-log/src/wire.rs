//! How values become bytes. Each type's encoding and decoding stand together, so that they cannot drift apart.

#![cfg_attr(not(feature = "reader"), allow(dead_code))]

use alloc::string::String;
use alloc::vec::Vec;

/// The first byte of each record.
pub mod tag {
    pub const HEADER: u8 = 0;
    pub const SITE: u8 = 1;
    pub const COMMUNICATOR: u8 = 2;
    pub const THREAD: u8 = 3;
    /// A call's tag also holds the number of its events, up to `MANY_EVENTS`.
    pub const CALL: u8 = 16;
    /// From this many events on, their number follows the call's times.
    pub const MANY_EVENTS: usize = (u8::MAX - CALL) as usize;
}

/// What later values are stored relative to. Each block starts afresh, so that it can be read alone.
#[derive(Default)]
pub struct Context {
    pub thread: u32,
    pub time: u64,
    pub request: u64,
}

#[derive(Default)]
pub struct Output {
    pub bytes: Vec<u8>,
    pub context: Context,
}

pub struct Input<'a> {
    pub bytes: &'a [u8],
    pub context: &'a mut Context,
}

pub trait Wire: Sized {
    fn put(&self, output: &mut Output);
    /// Returns `None` if the bytes end too soon or are no such value.
    fn get(input: &mut Input<'_>) -> Option<Self>;
}

impl Wire for u8 {
    #[inline]
    fn put(&self, output: &mut Output) {
        output.bytes.push(*self);
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Option<Self> {
        input.bytes.split_off_first().copied()
    }
}

/// LEB128: seven bits a byte, lowest first, with the top bit set on all bytes but the last.
impl Wire for u64 {
    #[inline]
    fn put(&self, output: &mut Output) {
        let mut rest = *self;
        while rest >= 0x80 {
            output.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        output.bytes.push(rest as u8);
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Option<Self> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = u8::get(input)?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

impl Wire for u32 {
    #[inline]
    fn put(&self, output: &mut Output) {
        u64::from(*self).put(output);
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Option<Self> {
        u64::get(input)?.try_into().ok()
    }
}

/// Zigzag: 0, -1, 1, -2 become 0, 1, 2, 3, so that small differences of either sign are short.
impl Wire for i64 {
    #[inline]
    fn put(&self, output: &mut Output) {
        (((self << 1) ^ (self >> 63)) as u64).put(output);
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Option<Self> {
        u64::get(input).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }
}

impl<T: Wire> Wire for Option<T> {
    #[inline]
    fn put(&self, output: &mut Output) {
        u8::from(self.is_some()).put(output);
        if let Some(value) = self {
            value.put(output);
        }
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Option<Self> {
        match u8::get(input)? {
            0 => Some(None),
            1 => T::get(input).map(Some),
            _ => None,
        }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, output: &mut Output) {
        (self.len() as u64).put(output);
        self.iter().for_each(|item| item.put(output));
    }

    fn get(input: &mut Input<'_>) -> Option<Self> {
        (0..u64::get(input)?).map(|_| T::get(input)).collect()
    }
}

impl Wire for String {
    fn put(&self, output: &mut Output) {
        (self.len() as u64).put(output);
        output.bytes.extend_from_slice(self.as_bytes());
    }

    fn get(input: &mut Input<'_>) -> Option<Self> {
        let length = u32::get(input)? as usize;
        Some(String::from_utf8_lossy(input.bytes.split_off(..length)?).into_owned())
    }
}

/// Names one nonblocking operation of one process. Unlike MPI's handles it is never used again, and each start
/// of a persistent request has a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RequestId(pub u64);

impl Wire for RequestId {
    #[inline]
    fn put(&self, output: &mut Output) {
        let previous = core::mem::replace(&mut output.context.request, self.0);
        (self.0.wrapping_sub(previous) as i64).put(output);
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Option<Self> {
        let difference = i64::get(input)?;
        input.context.request = input.context.request.wrapping_add_signed(difference);
        Some(Self(input.context.request))
    }
}

/// Declares a struct that is stored as its fields in order, or an enum that is stored as a variant's number
/// and then that variant's fields.
macro_rules! stored {
    ($(#[$meta:meta])* $visible:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_visible:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        $visible struct $name {
            $($(#[$field_meta])* $field_visible $field: $type,)*
        }

        impl $crate::wire::Wire for $name {
            fn put(&self, output: &mut $crate::wire::Output) {
                $($crate::wire::Wire::put(&self.$field, output);)*
            }

            fn get(input: &mut $crate::wire::Input<'_>) -> Option<Self> {
                Some(Self { $($field: $crate::wire::Wire::get(input)?,)* })
            }
        }
    };
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident $({ $($field:ident: $type:ty),* $(,)? })? = $number:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub enum $name {
            $($(#[$variant_meta])* $variant $({ $($field: $type),* })?,)*
        }

        impl $crate::wire::Wire for $name {
            #[inline]
            fn put(&self, output: &mut $crate::wire::Output) {
                match self {
                    $(Self::$variant $({ $($field),* })? => {
                        output.bytes.push($number);
                        $($($crate::wire::Wire::put($field, output);)*)?
                    })*
                }
            }

            #[inline]
            fn get(input: &mut $crate::wire::Input<'_>) -> Option<Self> {
                match <u8 as $crate::wire::Wire>::get(input)? {
                    $($number => Some(Self::$variant $({ $($field: $crate::wire::Wire::get(input)?),* })?),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use stored;
