//! Lock elision: no other thread can see a local object, so its locking does nothing.

use midden_runtime::compiled::Action;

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
    locking.nodes.into_iter().for_each(|(block, node)| remove(graph, block, node));
    locking.held.sort_unstable();
    locking.held.dedup();
    for (site, depth) in locking.held {
        let site = &mut graph.sites[site as usize];
        match site.action {
            Action::Exit(_) => site.locks.extend((0..depth).map(|_| object)),
            _ => site.registers.retain(|register| register.value != object),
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
            let mut may_throw = true;
            for &value in &block.body {
                let node = &graph[value];
                may_throw = !matches!(node.op, Op::EnterMonitor | Op::ExitMonitor) || node.inputs[0] != object;
                if may_throw {
                    locking.held.extend(node.site.map(|site| (site, depth)));
                } else {
                    depth = if node.op == Op::EnterMonitor { depth + 1 } else { depth.checked_sub(1)? };
                    locking.nodes.push((index, value));
                }
                // Each turn of a loop makes another object, and the last one's lock must have been left.
                (value != object || depth == 0).then_some(())?;
            }
            locking.held.extend(graph.exit_at_end_of(index).map(|site| (site, depth)));
            let successors = match block.end {
                End::Catch([returned, _]) if !may_throw => [returned].into_iter().collect(),
                ref end => end.successors(),
            };
            successors.into_iter().all(|next| *depths[next].get_or_insert(depth) == depth).then_some(())?;
        }
        Some(locking)
    }
}
