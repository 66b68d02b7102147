//! Base64 as Python writes it and as leniently as Python reads it.

use base64::Engine;
use base64::engine::DecodePaddingMode;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};

use crate::{Result, error};

pub fn encode(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// In lines of 76 characters, each with its newline.
pub fn encode_lines(bytes: &[u8]) -> String {
    bytes.chunks(57).map(|line| encode(line) + "\n").collect()
}

/// Skips whatever is not in the alphabet, such as line breaks, and needs no padding.
pub fn decode(text: &[u8]) -> Result<Vec<u8>> {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let digits: Vec<u8> =
        text.iter().copied().filter(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')).collect();
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(digits).map_err(|_| error!("invalid base64 data"))
}
