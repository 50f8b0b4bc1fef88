//! Maps of the heap, for its movie. They are drawn from the spaces that a collector describes, so it needs no code.

use super::Subject;
use crate::events::{MapCell, Space, SpaceMap};
use crate::{Address, Bytes, Extent, ObjectRef};

/// The spaces of a heap together have about so many cells.
const CELLS: usize = 1024;
/// So many pauses of a kind are mapped at first, and half as many more each time that their count doubles.
const SAMPLES: usize = 32;

/// Whether to map the pause that has this number among its kind.
pub(crate) fn is_sampled(number: usize) -> bool {
    number.is_multiple_of((number.next_power_of_two() / SAMPLES).max(1))
}

pub(crate) fn draw(heap: &Subject) -> Vec<SpaceMap> {
    let generations = heap.collector.generations();
    let spaces = || generations.iter().flat_map(|it| it.spaces.iter().map(|&space| (it.name, space)));
    let committed: Bytes = spaces().map(|(_, space)| space.capacity()).sum();
    let cell_size = Bytes::new(committed.get().div_ceil(CELLS).next_power_of_two());
    let survey = heap.survey().unwrap_or_else(|violation| panic!("cannot map a broken heap: {violation}"));
    let draw = |(index, (generation, space))| SpaceMap {
        generation,
        space,
        cell_size,
        cells: cells(heap, space, cell_size, survey.objects_in(index)),
        roles: roles(heap, space),
    };
    spaces().enumerate().map(draw).collect()
}

fn roles(heap: &Subject, space: Space) -> String {
    let Some(census) = heap.collector.census() else { return String::new() };
    let starts = (space.start.get()..space.end.get()).step_by(census.size.get());
    starts.map(|start| heap.collector.region_role(Address::new(start)).unwrap_or('-')).collect()
}

fn cells(heap: &Subject, space: Space, cell_size: Bytes, objects: impl Iterator<Item = ObjectRef>) -> Vec<MapCell> {
    let count = space.capacity().get().div_ceil(cell_size.get());
    let index_of = |address: Address| address.since(space.start).get() / cell_size.get();
    let extent = |index: usize| {
        let start = space.start.plus(cell_size * index);
        Extent { start, end: start.plus(cell_size).min(space.end) }
    };
    let is_young = |address: Address| heap.collector.is_young(address);
    let mut sums = vec![Sum::default(); count];
    for object in objects {
        let (start, end) = (object.address(), object.address().plus(object.size()));
        let (first, last) = (index_of(start), index_of(Address::new(end.get() - 1)));
        for (index, sum) in (first..).zip(&mut sums[first..=last]) {
            let inside = end.min(extent(index).end).since(start.max(extent(index).start)).get();
            sum.used += inside;
            if is_young(start) {
                sum.young += inside;
                sum.ages += inside * object.mark().age();
            }
        }
    }
    let cell = |(index, Sum { used, young, ages }): (usize, Sum)| {
        let is_young = if used == 0 { is_young(extent(index).start) } else { young * 2 > used };
        MapCell {
            fullness: ((used * 31 / extent(index).size().get()) / 2).max(used.min(1)) as u8,
            age: is_young.then(|| ((ages + young / 2) / young.max(1)) as u8),
        }
    };
    sums.into_iter().enumerate().map(cell).collect()
}

/// The bytes of one cell: those in use, those that are young, and the sum of their ages.
#[derive(Clone, Copy, Default)]
struct Sum {
    used: usize,
    young: usize,
    ages: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_pauses_are_all_mapped_and_a_million_have_few_maps() {
        assert!((0..=SAMPLES).all(is_sampled));
        assert_eq!((1..=1 << 20).filter(|&number| is_sampled(number)).count(), SAMPLES + 15 * SAMPLES / 2);
    }
}
