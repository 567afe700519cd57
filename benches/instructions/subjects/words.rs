//! The job of words.c in Rust.

use std::collections::HashSet;

const RESCAN: usize = 0;
const PADDING: usize = 0;

fn generate(n: usize) -> Vec<String> {
    (0..n).map(|at| format!("Word{:07}", at * 7919 % (n / 2))).collect()
}

fn normalise(words: &mut [String]) {
    words.iter_mut().for_each(|word| word.make_ascii_lowercase());
    for turn in 0..words.len() * PADDING / 1000 {
        std::hint::black_box(turn);
    }
}

fn drop_repeats(words: &[String]) -> Vec<&String> {
    let (mut seen, mut kept) = (HashSet::new(), Vec::new());
    for word in words {
        if if RESCAN > 0 { !kept.contains(&word) } else { seen.insert(word) } {
            kept.push(word);
        }
    }
    kept
}

fn checksum(words: &[&String]) -> u32 {
    let bytes = words.iter().flat_map(|word| word.bytes());
    bytes.fold(0, |sum: u32, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
}

fn main() {
    let n = std::env::args().nth(1).and_then(|n| n.parse().ok()).expect("a number of words");
    let mut words = generate(n);
    normalise(&mut words);
    println!("{}", checksum(&drop_repeats(&words)));
}
