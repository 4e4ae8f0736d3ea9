//! Dropping the steps that repeat an earlier one, and those that nothing needs.

use rustc_hash::FxHashMap;

use crate::primitive::Primitive;
use crate::tracer::{Step, View};

/// `is_temporary` picks the buffers that one step makes, none changes and no result has.
pub fn share_repeated(steps: &mut Vec<Step>, is_temporary: &[bool]) {
    let mut same_as: Vec<_> = (0..is_temporary.len()).collect();
    // By what they read: each buffer, its number of writes so far, and the place in it.
    let (mut earlier, mut writes) = (FxHashMap::<_, Vec<usize>>::default(), vec![0_usize; is_temporary.len()]);
    let mut kept: Vec<Step> = Vec::new();
    for mut step in steps.drain(..) {
        step.inputs.iter_mut().for_each(|view| view.buffer = same_as[view.buffer]);
        step.written().iter().for_each(|view| writes[view.buffer] += 1);
        if let [made] = step.made()
            && is_temporary[made.buffer]
        {
            let read: Vec<_> = step.inputs.iter().map(|it| (it.buffer, writes[it.buffer], it.layout.clone())).collect();
            let alike = earlier.entry(read).or_default();
            if let Some(&twin) =
                alike.iter().rev().take(MOST_COMPARED).find(|&&at| is_same(&kept[at].primitive, &step.primitive))
            {
                same_as[made.buffer] = kept[twin].outputs[0].buffer;
                continue;
            }
            alike.push(kept.len());
        }
        kept.push(step);
    }
    *steps = kept;
}

/// Keeps the search short where thousands of steps read the same arrays.
const MOST_COMPARED: usize = 16;

fn is_same(first: &Primitive, second: &Primitive) -> bool {
    match (first, second) {
        (Primitive::Map(first), Primitive::Map(second)) => first == second,
        (Primitive::Reduce(map, reduce), Primitive::Reduce(other_map, other)) => map == other_map && reduce == other,
        (Primitive::Matmul { .. }, Primitive::Matmul { .. }) | (Primitive::Pairs, Primitive::Pairs) => true,
        _ => false,
    }
}

/// A step that can fail on its data stays, since its failure is reported even if nobody reads its result.
pub fn drop_unused(steps: &mut Vec<Step>, results: &[View], buffers: usize) {
    let mut is_used = vec![false; buffers];
    results.iter().for_each(|view| is_used[view.buffer] = true);
    steps.reverse();
    steps.retain(|step| {
        let cannot_fail = match &step.primitive {
            Primitive::Map(map) | Primitive::Reduce(map, _) => !map.expr.can_fail(),
            Primitive::Copy(_) | Primitive::Pairs | Primitive::Join { .. } | Primitive::Matmul { .. } => true,
            Primitive::Normalize { .. } | Primitive::Random { .. } | Primitive::SumOfSquares { .. } => true,
            _ => false,
        };
        let is_needed = !cannot_fail || step.overwrites || step.outputs.iter().any(|view| is_used[view.buffer]);
        step.views().for_each(|view| is_used[view.buffer] |= is_needed);
        is_needed
    });
    steps.reverse();
}
