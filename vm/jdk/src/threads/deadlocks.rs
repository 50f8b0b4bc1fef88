//! Finds deadlocks in a graph where each thread waits for at most one other.

/// The threads of each deadlock, in the order in which they wait. As in HotSpot's report, one starts from the first
/// thread that leads into its cycle, which need not be on it.
pub fn find(waits_for: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut reached_from = vec![None; waits_for.len()];
    let mut deadlocks = Vec::new();
    for start in 0..waits_for.len() {
        let (mut chain, mut next) = (Vec::new(), Some(start));
        while let Some(thread) = next.filter(|&thread| reached_from[thread].is_none()) {
            reached_from[thread] = Some(start);
            chain.push(thread);
            // A thread that has just been handed a lock may still show as waiting for it.
            next = waits_for[thread].filter(|&owner| owner != thread);
        }
        if next.is_some_and(|thread| reached_from[thread] == Some(start)) {
            deadlocks.push(chain);
        }
    }
    deadlocks
}

/// Only the threads that are on a cycle, in rising order.
pub(crate) fn on_cycles(waits_for: &[Option<usize>]) -> Vec<usize> {
    let cycle = |chain: Vec<usize>| {
        let first = chain.last().and_then(|&last| waits_for[last]);
        chain.into_iter().skip_while(move |&thread| Some(thread) != first)
    };
    let mut threads: Vec<usize> = find(waits_for).into_iter().flat_map(cycle).collect();
    threads.sort_unstable();
    threads
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cycle_is_found_once() {
        let waits_for = [Some(2), None, Some(3), Some(2), Some(3), Some(7), Some(5), Some(6)];
        assert_eq!(find(&waits_for), [vec![0, 2, 3], vec![5, 7, 6]]);
        assert_eq!(on_cycles(&waits_for), [2, 3, 5, 6, 7]);
    }

    #[test]
    fn a_chain_that_ends_is_no_deadlock() {
        assert!(find(&[Some(1), Some(2), None, Some(1), Some(4)]).is_empty());
    }
}
