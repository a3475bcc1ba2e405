//! The pointers that C passes in.
//!
//! Only a C caller can make one of these, and CUDA's contract is then that it is null or points to what the prototype
//! says for the length of the call. That is why reading and writing through them is safe.

use std::ffi::{CStr, c_char};

use crate::error::{Error, Result, require};

macro_rules! pointer {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[repr(transparent)]
        pub(crate) struct $name<T>(*mut T);

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> $name<T> {
            /// For a parameter that an older version of a function lacks.
            pub(crate) const NULL: Self = Self(std::ptr::null_mut());

            pub(crate) fn is_null(self) -> bool {
                self.0.is_null()
            }

            /// For a `void *`, whose type another argument gives.
            pub(crate) fn cast<U>(self) -> $name<U> {
                $name(self.0.cast())
            }

            /// For an array, whose length another argument gives.
            pub(crate) fn nth(self, nth: usize) -> Self {
                if self.is_null() { self } else { Self(self.0.wrapping_add(nth)) }
            }
        }
    };
}

pointer!(
    /// Where the caller has put a value, or an array of them.
    In
);
pointer!(
    /// Where the caller wants a value, or an array of them.
    Out
);

impl<T: Copy> In<T> {
    /// Points to something of ours, in a structure that goes to the caller. It is for the caller alone to follow.
    pub(crate) fn lent(value: *const T) -> Self {
        Self(value.cast_mut())
    }

    pub(crate) fn address(self) -> u64 {
        self.0.expose_provenance() as u64
    }

    pub(crate) fn get(self) -> Result<T> {
        require(!self.is_null())?;
        // SAFETY: see the module's note.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// Null will do for an empty array.
    pub(crate) fn list(self, count: usize) -> Result<Vec<T>> {
        (0..count).map(|nth| self.nth(nth).get()).collect()
    }
}

impl In<u8> {
    pub(crate) fn bytes(&self, count: usize) -> Result<&[u8]> {
        require(count == 0 || !self.is_null())?;
        // SAFETY: see the module's note.
        Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } })
    }

    pub(crate) fn text(self) -> Text {
        Text(self.0.cast())
    }
}

impl<T> Out<T> {
    pub(crate) fn set(self, value: T) -> Result<()> {
        self.fill(|| Ok(value))
    }

    /// Makes the value only if there is somewhere to put it.
    pub(crate) fn fill(self, make: impl FnOnce() -> Result<T>) -> Result<()> {
        require(!self.is_null())?;
        let value = make()?;
        // SAFETY: see the module's note.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    pub(crate) fn set_if_given(self, value: T) {
        _ = self.set(value);
    }

    pub(crate) fn set_list(self, values: impl IntoIterator<Item = T>) -> Result<()> {
        values.into_iter().enumerate().try_for_each(|(nth, value)| self.nth(nth).set(value))
    }

    /// For a value that goes both ways.
    pub(crate) fn input(self) -> In<T> {
        In(self.0)
    }
}

impl Out<u8> {
    /// Writes as much of the text as fits with a NUL after it, and gives the length of that.
    pub(crate) fn set_text(self, room: usize, text: &str) -> Result<usize> {
        let length = text.len().min(room.checked_sub(1).ok_or(Error::INVALID_VALUE)?);
        self.set_list(text.bytes().take(length).chain([0])).map(|()| length)
    }
}

/// A string that ends in a NUL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        require(!self.0.is_null())?;
        // SAFETY: see the module's note.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub(crate) fn get(&self) -> Result<&str> {
        str::from_utf8(self.bytes()?).map_err(|_| Error::INVALID_VALUE)
    }
}

/// Fields of a C structure, put one after another with their natural alignment.
#[derive(Default)]
pub(crate) struct Fields(Vec<u8>);

impl Fields {
    pub(crate) fn bytes(&mut self, bytes: &[u8], size: usize) {
        self.0.extend(bytes.iter().copied().chain(std::iter::repeat(0)).take(size));
    }

    pub(crate) fn int(&mut self, value: i32) {
        self.0.extend(value.to_ne_bytes());
    }

    pub(crate) fn size(&mut self, value: u64) {
        self.0.resize(self.0.len().next_multiple_of(size_of::<u64>()), 0);
        self.0.extend(value.to_ne_bytes());
    }

    /// `reserved` counts the `int`s at the end.
    pub(crate) fn write(mut self, reserved: usize, to: Out<u8>) -> Result<()> {
        self.bytes(&[], reserved * size_of::<i32>());
        to.set_list(self.0)
    }
}
