//! What each collective moves, as ranges of bytes.

use std::ops::Range;

use belay_core::{DType, Device, Op, Result, Shape, bail, checked_size};

#[derive(Clone, Debug)]
pub enum Collective {
    Barrier,
    Broadcast {
        root: usize,
    },
    /// The name is the user's for the op.
    AllReduce(&'static str, Op),
    AllGather,
    AllToAll,
    /// Rows, by rank.
    AllToAllV {
        send_counts: Vec<usize>,
        receive_counts: Vec<usize>,
    },
}

/// The bytes of this rank's input that go to one rank, and those of its output that come from it.
#[derive(Clone, Default)]
pub struct Route {
    pub send: Range<usize>,
    pub receive: Range<usize>,
}

#[derive(Clone)]
pub struct Plan {
    /// All that the ranks must agree on.
    pub description: String,
    /// By rank. In a reduction both ranges are the part that the rank combines.
    pub routes: Vec<Route>,
    pub shape: Shape,
    pub reduction: Option<Op>,
    pub dtype: DType,
    /// The rows to send to each rank and to receive from it, if each pair of ranks has its own to agree on.
    pub(crate) counts: Option<[Vec<usize>; 2]>,
}

/// Ranges of these many rows, one after another.
fn adjacent(counts: impl Iterator<Item = usize>, row_bytes: usize) -> impl Iterator<Item = Range<usize>> {
    counts.scan(0, move |end, count| Some(std::mem::replace(end, *end + count * row_bytes)..*end))
}

fn routes(sends: impl Iterator<Item = Range<usize>>, receives: impl Iterator<Item = Range<usize>>) -> Vec<Route> {
    sends.zip(receives).map(|(send, receive)| Route { send, receive }).collect()
}

impl Collective {
    pub fn plan(&self, (rank, size): (usize, usize), shape: &[usize], dtype: DType, device: Device) -> Result<Plan> {
        let (count, row_bytes) = (checked_size(shape)?, shape.iter().skip(1).product::<usize>() * dtype.size());
        let (whole, place) = (0..count * dtype.size(), if device.is_cpu() { "the CPU" } else { "a GPU" });
        let mut plan = Plan {
            description: String::new(),
            routes: Vec::new(),
            shape: shape.into(),
            reduction: None,
            dtype,
            counts: None,
        };
        let call = match self {
            Self::Barrier => {
                return Ok(Plan { description: "barrier".into(), routes: vec![Route::default(); size], ..plan });
            }
            &Self::Broadcast { root } => {
                if root >= size {
                    bail!(Argument, "root must be a rank from 0 to {}, not {root}", size - 1);
                }
                let whole_if = |is_root| if is_root { whole.clone() } else { 0..0 };
                plan.routes =
                    routes((0..size).map(|_| whole_if(rank == root)), (0..size).map(|it| whole_if(it == root)));
                format!("broadcast from root {root} of shape {shape:?}")
            }
            &Self::AllReduce(name, op) => {
                if dtype.is_complex() && op != Op::Add {
                    bail!(DType, "all_reduce of {dtype} takes only op :sum, not :{name}");
                }
                let parts = || adjacent((0..size).map(|it| count / size + (it < count % size) as usize), dtype.size());
                (plan.routes, plan.reduction) = (routes(parts(), parts()), Some(op));
                format!("all_reduce with op :{name} of shape {shape:?}")
            }
            Self::AllGather => {
                let rows = shape.first().copied().unwrap_or(1);
                plan.set_rows(rows.saturating_mul(size))?;
                plan.routes = routes((0..size).map(|_| whole.clone()), adjacent((0..size).map(|_| rows), row_bytes));
                format!("all_gather of shape {shape:?}")
            }
            Self::AllToAll => {
                let Some(rows) = shape.first().filter(|rows| rows.is_multiple_of(size)) else {
                    bail!(Shape, "all_to_all cannot cut axis 0 of shape {shape:?} into {size} equal parts");
                };
                let parts = || adjacent((0..size).map(|_| rows / size), row_bytes);
                plan.routes = routes(parts(), parts());
                format!("all_to_all of shape {shape:?}")
            }
            Self::AllToAllV { send_counts, receive_counts } => {
                if shape.first() != Some(&total("send_counts", send_counts, size)?) {
                    bail!(Shape, "send_counts {send_counts:?} do not add up to the rows of shape {shape:?}");
                }
                plan.set_rows(total("recv_counts", receive_counts, size)?)?;
                let parts = |counts| adjacent(<[usize]>::iter(counts).copied(), row_bytes);
                plan.routes = routes(parts(send_counts), parts(receive_counts));
                plan.counts = Some([send_counts.clone(), receive_counts.clone()]);
                format!("all_to_allv of rows of shape {:?}", &shape[1..])
            }
        };
        Ok(Plan { description: format!("{call} and {dtype} on {place}"), ..plan })
    }
}

fn total(name: &str, counts: &[usize], size: usize) -> Result<usize> {
    if counts.len() != size {
        bail!(Argument, "{name} needs a count for each of {size} ranks, and has {}", counts.len());
    }
    Ok(counts.iter().fold(0, |total, &count| total.saturating_add(count)))
}

impl Plan {
    /// A 0-d array counts as one row.
    fn set_rows(&mut self, rows: usize) -> Result<()> {
        self.shape = [rows].into_iter().chain(self.shape.iter().skip(1).copied()).collect();
        checked_size(&self.shape).map(drop)
    }

    /// A reduction's two halves. The first brings each rank's share of this rank's part, one after another. The second
    /// sends this rank's part of the output to all.
    pub fn halves(&self, rank: usize) -> [Self; 2] {
        let (own, parts) = (self.routes[rank].send.clone(), || self.routes.iter().map(|route| route.send.clone()));
        [routes(parts(), adjacent(parts().map(|_| 1), own.len())), routes(parts().map(|_| own.clone()), parts())]
            .map(|routes| Self { routes, reduction: None, ..self.clone() })
    }
}
