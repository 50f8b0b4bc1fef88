//! Sets of small numbers: registers, values, blocks and facts.

use std::iter::zip;
use std::ops::Index;

use bitvec::vec::BitVec;

const WORD_BITS: usize = usize::BITS as usize;

/// It grows as needed, and always by whole words, so that operations on two sets can take a word at a time.
#[derive(Clone, Default)]
pub struct BitSet(BitVec);

impl BitSet {
    /// An empty set that need not grow for numbers below `end`.
    pub fn with_capacity(end: usize) -> Self {
        Self(BitVec::from_vec(vec![0; end.div_ceil(WORD_BITS)]))
    }

    fn words(&self) -> &[usize] {
        self.0.as_raw_slice()
    }

    fn grow(&mut self, end: usize) {
        if self.0.len() < end {
            self.0.resize(end.next_multiple_of(WORD_BITS), false);
        }
    }

    pub fn contains(&self, number: usize) -> bool {
        number < self.0.len() && self.0[number]
    }

    /// The members, from the least.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter_ones()
    }

    /// Returns whether the number is new.
    pub fn insert(&mut self, number: usize) -> bool {
        self.grow(number + 1);
        !self.0.replace(number, true)
    }

    pub fn remove(&mut self, number: usize) {
        if number < self.0.len() {
            self.0.set(number, false);
        }
    }

    /// Removes `first` and all that are greater.
    pub fn remove_from(&mut self, first: usize) {
        if let Some(rest) = self.0.get_mut(first..) {
            rest.fill(false);
        }
    }

    pub fn clear(&mut self) {
        self.0.as_raw_mut_slice().fill(0);
    }

    /// Becomes equal to `other`, in the memory that it has.
    pub fn copy_from(&mut self, other: &Self) {
        self.clear();
        self.union_with(other);
    }

    pub fn union_with(&mut self, other: &Self) {
        self.grow(other.0.len());
        for (word, other) in zip(self.0.as_raw_mut_slice(), other.words()) {
            *word |= other;
        }
    }

    pub fn intersect_with(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        for (word, other) in zip(self.0.as_raw_mut_slice(), other.words()) {
            *word &= other;
        }
    }

    pub fn difference_with(&mut self, other: &Self) {
        for (word, other) in zip(self.0.as_raw_mut_slice(), other.words()) {
            *word &= !other;
        }
    }
}

impl Index<usize> for BitSet {
    type Output = bool;

    fn index(&self, number: usize) -> &bool {
        if self.contains(number) { &true } else { &false }
    }
}

impl Extend<usize> for BitSet {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, numbers: I) {
        for number in numbers {
            self.insert(number);
        }
    }
}

impl PartialEq for BitSet {
    fn eq(&self, other: &Self) -> bool {
        let shared = self.words().len().min(other.words().len());
        let [(left, left_rest), (right, right_rest)] = [self, other].map(|set| set.words().split_at(shared));
        left == right && left_rest.iter().chain(right_rest).all(|&word| word == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::BitSet;

    fn members(set: &BitSet) -> Vec<usize> {
        set.iter().collect()
    }

    fn set_of(numbers: &[usize]) -> BitSet {
        let mut set = BitSet::default();
        set.extend(numbers.iter().copied());
        set
    }

    #[test]
    fn sets_of_different_lengths_combine() {
        let (short, long) = (set_of(&[1, 63]), set_of(&[63, 64, 200]));
        let combined = |left: &BitSet, operation: fn(&mut BitSet, &BitSet), right: &BitSet| {
            let mut result = left.clone();
            operation(&mut result, right);
            members(&result)
        };
        assert_eq!(combined(&short, BitSet::union_with, &long), [1, 63, 64, 200]);
        assert_eq!(combined(&short, BitSet::intersect_with, &long), [63]);
        assert_eq!(combined(&long, BitSet::intersect_with, &short), [63]);
        assert_eq!(combined(&long, BitSet::difference_with, &short), [64, 200]);
        assert_eq!(combined(&long, BitSet::copy_from, &short), [1, 63]);
    }

    #[test]
    fn what_was_removed_stays_out() {
        let mut set = set_of(&[1, 70, 200]);
        set.intersect_with(&set_of(&[1]));
        assert!(set.insert(255) && !set.insert(255));
        assert_eq!(members(&set), [1, 255]);
        set.remove_from(2);
        assert!(set == set_of(&[1]) && set != set_of(&[1, 64]));
    }
}
