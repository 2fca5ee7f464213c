//! The one content hash that SharePoint reports.

use base64::prelude::*;

/// The `quickXorHash` of `bytes`, in base64 (OneDrive API docs, "QuickXorHash algorithm").
pub fn quick_xor_hash(bytes: &[u8]) -> String {
    const WIDTH_BITS: usize = 160;
    // Bytes that lie 160 apart land on the same bits, so they can be folded first.
    let mut folded = [0u8; WIDTH_BITS];
    for chunk in bytes.chunks(WIDTH_BITS) {
        folded.iter_mut().zip(chunk).for_each(|(cell, byte)| *cell ^= byte);
    }
    let mut hash = [0u8; WIDTH_BITS / 8];
    for (index, byte) in folded.into_iter().enumerate() {
        let bit = index * 11 % WIDTH_BITS;
        let [low, high] = (u16::from(byte) << (bit % 8)).to_le_bytes();
        hash[bit / 8] ^= low;
        hash[(bit / 8 + 1) % (WIDTH_BITS / 8)] ^= high;
    }
    let length = (bytes.len() as u64).to_le_bytes();
    hash[12..].iter_mut().zip(length).for_each(|(cell, byte)| *cell ^= byte);
    BASE64_STANDARD.encode(hash)
}
