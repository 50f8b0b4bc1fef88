//! Lock elision: no other thread can see a local object, so its locking does nothing.

use super::remove;
use crate::ir::{BlockId, End, Graph, Op, SiteId, Value};

/// What the code does with one object's lock.
#[derive(Default)]
struct Locking {
    /// The nodes that enter and leave it.
    nodes: Vec<(BlockId, Value)>,
    /// The sites at which it is held, and how many times.
    held: Vec<(SiteId, u32)>,
}

/// Returns whether it could: the lock's depth must not depend on the path.
pub fn elide(graph: &mut Graph, object: Value) -> bool {
    let Some(mut locking) = Locking::of(graph, object) else { return false };
    for (block, node) in locking.nodes {
        remove(graph, block, node);
    }
    locking.held.sort_unstable();
    locking.held.dedup();
    for (site, depth) in locking.held {
        let site = &mut graph.sites[site as usize];
        if site.is_deopt() {
            site.locks.extend((0..depth).map(|_| object));
        } else {
            site.registers.retain(|register| register.value != object);
        }
    }
    graph.clear_unreachable();
    true
}

impl Locking {
    fn of(graph: &Graph, object: Value) -> Option<Self> {
        let (mut locking, mut depths) = (Self::default(), vec![None; graph.blocks.len()]);
        depths[0] = Some(0u32);
        for (index, block) in graph.blocks.iter().enumerate() {
            let Some(mut depth) = depths[index] else { continue };
            let mut ends_with_locking = false;
            for &value in &block.body {
                let node = &graph[value];
                ends_with_locking = matches!(node.op, Op::EnterMonitor | Op::ExitMonitor) && node.inputs[0] == object;
                if ends_with_locking {
                    depth = if node.op == Op::EnterMonitor { depth + 1 } else { depth.checked_sub(1)? };
                    locking.nodes.push((index, value));
                } else {
                    locking.held.extend(node.site.map(|site| (site, depth)));
                }
            }
            locking.held.extend(graph.deopt_at_end_of(index).map(|site| (site, depth)));
            let successors = match block.end {
                End::Catch([returned, _]) if ends_with_locking => [returned].into_iter().collect(),
                ref end => end.successors(),
            };
            if successors.into_iter().any(|next| *depths[next].get_or_insert(depth) != depth) {
                return None;
            }
        }
        Some(locking)
    }
}
