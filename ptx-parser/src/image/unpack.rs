//! Decompression that a small, hostile image can't turn into a huge allocation.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use super::{Error, malformed};

/// The bytes that reading an image may still go through.
pub(super) struct Budget(u64);

impl Budget {
    pub(super) fn for_image(bytes: &[u8]) -> Self {
        Self((bytes.len() as u64).saturating_mul(500).saturating_add(64 << 20))
    }

    pub(super) fn spend(&mut self, bytes: u64) -> Result<(), Error> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| malformed("it would unpack to an absurd size"))?;
        Ok(())
    }

    pub(super) fn lz4(&mut self, block: &[u8], size: u64) -> Result<Vec<u8>, Error> {
        // No byte of LZ4 stands for more than 255.
        if size / 255 > block.len() as u64 {
            return Err(wrong_size());
        }
        self.spend(size)?;
        let mut bytes = vec![0; size as usize];
        let made = lz4_flex::block::decompress_into(block, &mut bytes).map_err(damaged)?;
        if made == bytes.len() { Ok(bytes) } else { Err(wrong_size()) }
    }

    pub(super) fn zstd(&mut self, frame: &[u8], size: u64) -> Result<Vec<u8>, Error> {
        self.spend(size)?;
        let mut bytes = Vec::new();
        StreamingDecoder::new(frame)
            .map_err(damaged)?
            .take(size + 1)
            .read_to_end(&mut bytes)
            .map_err(damaged)?;
        if bytes.len() as u64 == size { Ok(bytes) } else { Err(wrong_size()) }
    }
}

fn damaged(why: impl std::fmt::Display) -> Error {
    malformed(format!("a fatbin's entry can't be decompressed: {why}"))
}

fn wrong_size() -> Error {
    malformed("a fatbin's entry doesn't decompress to the size that it states")
}
