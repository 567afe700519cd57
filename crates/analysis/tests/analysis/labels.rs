//! An explanation shows the largest real changes, and never an invented one.

use std::collections::BTreeMap;

use evidence_model::{Labels, LaneResult};
use rand::RngExt;

use crate::changes::changes;
use crate::edits::*;
use crate::script::random;

type All = BTreeMap<String, u64>;

fn with(all: &All) -> LaneResult {
    let stored = Labels::most_frequent_of(all.clone());
    base().count("ops", &[all.values().sum()]).detail("ops", |it| it.labels = stored)
}

fn explained(old: &All, new: &All) -> Vec<String> {
    changes(with(old), with(new)).remove(0).labels
}

fn parts(labels: usize, each: u64) -> All {
    (0..labels).map(|number| (format!("part{number:04}"), each)).collect()
}

fn and(mut all: All, label: &str, count: u64) -> All {
    all.insert(label.into(), count);
    all
}

#[test]
fn a_label_that_is_only_pushed_off_the_list_is_not_mentioned() {
    let old = and(parts(999, 60), "steady", 50);
    assert_eq!(explained(&old, &and(old.clone(), "added", 70)), ["0 → 70 × added"]);
}

#[test]
fn a_label_that_was_too_rare_to_keep_shows_its_bound() {
    let old = and(parts(1200, 3), "rare", 2);
    assert_eq!(explained(&old, &and(old.clone(), "rare", 500)), ["at most 3 → 500 × rare"]);
    assert_eq!(explained(&and(old.clone(), "rare", 500), &old), ["500 → at most 3 × rare"]);
    assert_eq!(
        explained(&old, &and(old.clone(), "rare", 1)),
        ["the change is among labels that were too rare to be kept"]
    );
}

#[test]
fn every_label_shown_really_changed_and_a_large_change_comes_first() {
    for seed in 0..20 {
        let mut random = random(seed);
        let old: All =
            parts(1500, 0).into_keys().map(|it| (it, random.random_range(1..50))).collect();
        let mut new = old.clone();
        let mut pick = || format!("part{:04}", random.random_range(0..1500));
        (0..5).for_each(|_| *new.get_mut(&pick()).unwrap() += 30);
        let largest = pick();
        *new.get_mut(&largest).unwrap() += 1000;
        let lines = explained(&old, &new);
        assert!(lines[0].ends_with(&largest), "{lines:?}");
        for label in lines.iter().map(|line| line.split_once(" × ").unwrap().1) {
            assert_ne!(old[label], new[label], "{lines:?}");
        }
    }
}

#[test]
fn labels_of_different_inputs_are_never_set_against_each_other() {
    // Input 1 overtakes input 0, so the two sides' largest values have unrelated labels.
    let old = base().count("ops", &[5, 1]).labels("ops", &[("first", 5)]);
    let new = base().count("ops", &[5, 9]).labels("ops", &[("second", 9)]);
    assert_eq!(changes(old.clone(), new.clone())[0].labels, [""; 0]);

    let summed = |result: LaneResult, second| {
        let all = and(and(All::new(), "first", 5), "second", second);
        result.detail("ops", |it| it.all_inputs = Some(Labels::most_frequent_of(all)))
    };
    assert_eq!(
        changes(summed(old.clone(), 1), summed(new, 9))[0].labels,
        ["over all inputs:", "1 → 9 × second"]
    );
    let same_input = base().count("ops", &[7, 1]).labels("ops", &[("first", 7)]);
    assert_eq!(changes(old.clone(), same_input)[0].labels, ["5 → 7 × first"]);
    let other_rose_more = base().count("ops", &[7, 6]).labels("ops", &[("first", 7)]);
    assert_eq!(changes(old, other_rose_more)[0].labels, ["at input 0:", "5 → 7 × first"]);
}
