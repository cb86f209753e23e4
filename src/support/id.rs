//! Dense ids. Each kind has a separate type, so that one cannot be mistaken for another.

pub trait Id: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! id {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        $crate::support::id::impl_id!($name);
    };
}

/// Implements [`Id`] for tuple structs of one `u32`.
macro_rules! impl_id {
    ($($name:ident),*) => {$(
        impl $crate::support::id::Id for $name {
            #[inline(always)]
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

pub(crate) use {id, impl_id};
