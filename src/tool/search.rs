//! Ranks tools against a description of a job: BM25 over stemmed words, forgiving of typos.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};

use super::Spec;

const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.5;
const EXACT_NAME_BONUS: f64 = 1_000.0;
const MIN_TYPO_CHARS: usize = 4;
const STOP_WORDS: [&str; 17] =
    ["a", "an", "and", "for", "from", "i", "in", "is", "it", "me", "my", "of", "on", "or", "the", "to", "with"];

static CHECK_VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"check(?:ed|ing)?[ -](?:it |this |them )?(?:back )?(in|out)\b").expect("a valid pattern")
});

pub(super) struct Index {
    /// For each word, the tools that have it and its weighted count in each.
    postings: HashMap<String, HashMap<usize, f64>>,
    lengths: Vec<f64>,
    names: HashMap<&'static str, usize>,
}

fn words(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    // These verbs mean opposite things, and differ only in words that are otherwise noise.
    let lower = CHECK_VERB.replace_all(&text.to_lowercase(), "check$1").into_owned();
    let words = lower.split(|character: char| !character.is_alphanumeric());
    words
        .filter(|word| !word.is_empty() && !STOP_WORDS.contains(word))
        .map(|word| stemmer.stem(word).into_owned())
        .collect()
}

impl Index {
    pub(super) fn new<'a>(specs: impl Iterator<Item = &'a Spec>) -> Self {
        let mut index = Self { postings: HashMap::new(), lengths: Vec::new(), names: HashMap::new() };
        for (position, spec) in specs.enumerate() {
            let other_names = spec.replaces.join(" ");
            let fields = [
                (spec.name, 4.0),
                (spec.title, 3.0),
                (spec.keywords, 2.0),
                (spec.description, 1.0),
                (&other_names, 0.5),
            ];
            let mut length = 0.0;
            for (text, weight) in fields {
                for word in words(text) {
                    *index.postings.entry(word).or_default().entry(position).or_default() += weight;
                    length += weight;
                }
            }
            index.lengths.push(length);
            index.names.extend(spec.replaces.iter().chain([&spec.name]).map(|&name| (name, position)));
        }
        index
    }

    /// The position of every tool, best first.
    pub(super) fn rank(&self, query: &str) -> Vec<usize> {
        let tools = self.lengths.len() as f64;
        let mean_length = self.lengths.iter().sum::<f64>() / tools;
        let mut scores = vec![0.0; self.lengths.len()];
        for postings in words(query).iter().filter_map(|word| self.postings_near(word)) {
            let holders = postings.len() as f64;
            let rarity = (1.0 + (tools - holders + 0.5) / (holders + 0.5)).ln();
            for (&position, &count) in postings {
                let norm = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.lengths[position] / mean_length;
                scores[position] += rarity * count * (SATURATION + 1.0) / (count + SATURATION * norm);
            }
        }
        if let Some(&position) = self.names.get(query.trim()) {
            scores[position] += EXACT_NAME_BONUS;
        }
        let mut positions: Vec<usize> = (0..scores.len()).collect();
        positions.sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
        positions
    }

    fn postings_near(&self, word: &str) -> Option<&HashMap<usize, f64>> {
        self.postings.get(word).or_else(|| {
            let is_near = |known: &&String| {
                word.len() >= MIN_TYPO_CHARS
                    && known.len().abs_diff(word.len()) <= 1
                    && strsim::osa_distance(known, word) == 1
            };
            self.postings.get(self.postings.keys().filter(is_near).min()?)
        })
    }
}
