//! Turns a text file's bytes into text. A wrong guess would create items under garbled SKUs, so
//! only Unicode, GBK and Windows-1252 are detected; any other encoding has to be named.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, EUC_KR, Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{ReadError, foreign, header_names, text};

const SAMPLE_BYTES: usize = 64 << 10;

pub(super) fn by_label(label: &str) -> Result<&'static Encoding, String> {
    let lowercase = label.trim().to_ascii_lowercase();
    let standard = match lowercase.as_str() {
        "cp936" => "gbk",
        "cp932" => "shift_jis",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin-1" => "latin1",
        "utf16" => "utf-16",
        other => other,
    };
    Encoding::for_label_no_replacement(standard.as_bytes()).ok_or_else(|| {
        format!(
            "the `encoding` option {} is unknown; use a name such as utf-8, gbk or windows-1252",
            text::quoted(label)
        )
    })
}

pub(super) fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>, ReadError> {
    let (encoding, bytes) = match (Encoding::for_bom(bytes), label) {
        (Some((encoding, bom_len)), _) => (encoding, &bytes[bom_len..]),
        (None, Some(label)) => (by_label(label).map_err(|e| ReadError::at(1, e))?, bytes),
        (None, None) => (detect(bytes)?, bytes),
    };
    encoding.decode_without_bom_handling_and_without_replacement(bytes).ok_or_else(|| {
        let detail = format!(
            "this line is not valid {}; save the whole file as UTF-8, or set the `encoding` option",
            encoding.name()
        );
        ReadError::at(first_malformed_line(bytes, encoding), detail)
    })
}

fn first_malformed_line(mut bytes: &[u8], encoding: &'static Encoding) -> u32 {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut valid = String::new();
    loop {
        valid.reserve(SAMPLE_BYTES);
        let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut valid, true);
        if result != DecoderResult::OutputFull {
            return 1 + text::count_line_ends(&valid);
        }
        bytes = &bytes[read..];
    }
}

fn detect(bytes: &[u8]) -> Result<&'static Encoding, ReadError> {
    let head = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    if let Some(encoding) = utf16_without_bom(head) {
        return Ok(encoding);
    }
    let is_binary = |byte: &&u8| matches!(byte, 0..=8 | 14..=25);
    if head.iter().filter(is_binary).count() > 4 + head.len() / 20 {
        return Err(foreign::refuse("binary data of an unknown kind"));
    }
    if str::from_utf8(bytes).is_ok() {
        return Ok(UTF_8);
    }

    let lines = non_ascii_lines(bytes);
    let utf8_lines = lines.iter().filter(|line| str::from_utf8(line).is_ok());
    if header_names::has_chinese_header(&GBK.decode_without_bom_handling(head).0) {
        Ok(GBK)
    } else if utf8_lines.count() * 2 >= lines.len() {
        // Mostly UTF-8, so decoding will point at the line that is not.
        Ok(UTF_8)
    } else {
        detect_legacy(&lines.join(&b'\n'))
    }
}

/// Separators and digits are ASCII, which UTF-16 writes with a zero byte on one side.
fn utf16_without_bom(head: &[u8]) -> Option<&'static Encoding> {
    let (units, _) = head.as_chunks::<2>();
    let count_ascii = |unit_from: fn([u8; 2]) -> u16| {
        let values = units.iter().map(|unit| unit_from(*unit));
        values.filter(|value| matches!(value, 9..=126)).count()
    };
    let little = count_ascii(u16::from_le_bytes);
    let big = count_ascii(u16::from_be_bytes);
    let encoding = if little >= big { UTF_16LE } else { UTF_16BE };
    (little.max(big) > 2 + units.len() / 32).then_some(encoding)
}

fn non_ascii_lines(bytes: &[u8]) -> Vec<&[u8]> {
    let mut sampled_bytes = 0;
    bytes
        .split(|byte| matches!(byte, b'\r' | b'\n'))
        .filter(|line| !line.is_ascii())
        .take_while(|line| {
            let has_room = sampled_bytes < SAMPLE_BYTES;
            sampled_bytes += line.len();
            has_room
        })
        .collect()
}

fn detect_legacy(sample: &[u8]) -> Result<&'static Encoding, ReadError> {
    let sample = &sample[..sample.len().min(2 * SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    let guess = detector.guess(None, Utf8Detection::Deny);
    let reads_as = |encoding: &'static Encoding| encoding.decode_without_bom_handling(sample).0;
    let is_guessed = |encoding| reads_as(guess) == reads_as(encoding);
    // The detector knows dozens of encodings, and a few words are too little for it to choose.
    let runs = high_byte_runs(sample);
    let doubt = if !has_shape_of_chinese(&runs) {
        if is_guessed(GBK) {
            return Ok(GBK);
        }
        if is_guessed(WINDOWS_1252) || has_only_lone_symbols(sample) {
            return Ok(WINDOWS_1252);
        }
        guess.name()
    } else if guess == EUC_KR && runs.iter().all(|run| could_be_hangul(run)) {
        "GBK or EUC-KR"
    } else if is_guessed(WINDOWS_1252) && runs.iter().all(|run| run.len() == 2) {
        "GBK or windows-1252"
    } else {
        return Ok(GBK);
    };
    let detail = format!(
        "the file is not UTF-8, and its encoding is uncertain (it may be {doubt}); \
         save it as UTF-8, or set the `encoding` option"
    );
    Err(ReadError::at(1, detail))
}

fn high_byte_runs(sample: &[u8]) -> Vec<&[u8]> {
    let runs = sample.split(u8::is_ascii);
    runs.filter(|run| !run.is_empty()).collect()
}

/// In GBK, everyday characters and punctuation are pairs of high bytes from a few rows.
fn has_shape_of_chinese(runs: &[&[u8]]) -> bool {
    let pairs = || runs.iter().flat_map(|run| run.chunks(2));
    let everyday = pairs().filter(|pair| matches!(pair[0], 0xA1..=0xA3 | 0xB0..=0xD7));
    pairs().all(|pair| matches!(pair, [0xA1..=0xF7, 0xA1..=0xFE])) && everyday.count() * 4 >= pairs().count() * 3
}

fn could_be_hangul(run: &[u8]) -> bool {
    run.iter().step_by(2).all(|&row| row <= 0xC8)
}

/// Such as £, € or a non-breaking space, away from any word.
fn has_only_lone_symbols(sample: &[u8]) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    sample.split(|byte| !is_letter(byte)).all(|word| word.is_ascii() || matches!(word, [0x80..=0xBF]))
}
