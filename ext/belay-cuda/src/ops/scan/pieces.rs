//! Launches with a thread for each piece of each lane: kernels/running.cuh's `Pieces`.

use belay_core::{DType, Layout, Result, Strides};

use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::View;
use crate::ops::walk::Walk;
use crate::run::Run;

/// Elements, or else states. Strides then count states, though the offset counts words.
pub struct Lanes {
    view: View,
    holds_states: bool,
}

impl Lanes {
    pub fn of(elements: &View) -> Self {
        Self { view: elements.clone(), holds_states: false }
    }

    fn declare(&self, source: Source, name: &str) -> Source {
        match self.holds_states {
            true => source.line(format_args!("typedef State {name};")),
            false => source.alias(name, self.view.dtype),
        }
    }
}

/// What all the launches of one operation share.
pub struct Pass<'a> {
    pub run: &'a Run,
    pub axis: usize,
    /// The operation's elements.
    pub size: usize,
    /// The name of the state's type, and its size.
    pub state: &'static str,
    pub words: usize,
    pub alpha: f64,
    pub divisor: f64,
    pub takes_root: bool,
}

impl Pass<'_> {
    pub fn length(&self, lanes: &Lanes) -> usize {
        lanes.view.layout.shape[self.axis]
    }

    pub fn stride(&self, lanes: &Lanes) -> isize {
        lanes.view.layout.strides[self.axis]
    }

    /// The lanes without their first positions.
    pub fn skipping(&self, lanes: &Lanes, count: usize) -> Lanes {
        let mut layout = lanes.view.layout.sliced(self.axis, count, self.length(lanes) - count, 1);
        if lanes.holds_states {
            layout.offset *= self.words;
        }
        Lanes { view: lanes.view.with_layout(layout), holds_states: lanes.holds_states }
    }

    /// Space for `length` states in each of as many lanes.
    pub fn states(&self, like: &Lanes, length: usize) -> Result<Lanes> {
        let mut shape = like.view.layout.shape.clone();
        shape[self.axis] = length;
        let layout = Layout::contiguous(&shape);
        let words = self.run.scratch(&[layout.size(), self.words], DType::U64)?;
        Ok(Lanes { view: words.with_layout(layout), holds_states: true })
    }

    /// The states of the first so many pieces of each lane, which have this length.
    pub fn summarize(&self, input: &Lanes, (pieces, length): (usize, usize)) -> Result<Lanes> {
        let states = self.states(input, pieces)?;
        let (launch, source, threads) = self.launch("summarize", (pieces, length), input, (&states, 1), None);
        launch.threads(self.run, source, threads).map(|()| states)
    }

    /// A launch with its parameters up to `piece_length`, its source, and its number of threads. Each piece has
    /// `results` positions of the output, and one of the table.
    pub fn launch(
        &self,
        kernel: &'static str,
        (pieces, length): (usize, usize),
        input: &Lanes,
        (output, results): (&Lanes, usize),
        table: Option<&Lanes>,
    ) -> (Launch, Source, usize) {
        let axis = |axis: usize| {
            let [from, to, found] =
                [Some(input), Some(output), table].map(|lanes| lanes.map_or(0, |it| it.view.layout.strides[axis]));
            let (count, strides) = match axis == self.axis {
                true => (pieces, [from * length as isize, to * results as isize, found, length as isize]),
                false => (input.view.layout.shape[axis], [from, to, found, 0]),
            };
            (count, Strides::from_buf(strides))
        };
        let walk = Walk::new(4, (0..input.view.layout.ndim()).map(axis)).for_size(self.size);

        let state = format_args!("#include \"running.cuh\"\ntypedef running::{} State;", self.state);
        let check = format_args!("static_assert(sizeof(State) == 8 * {}, \"a state has another size\");", self.words);
        let source = Source::new(kernel).line(state).line(check).define("RANK", walk.rank());
        let source = output.declare(input.declare(source, "Input"), "Output");

        let launch = Launch::default().reads(&input.view).writes(&output.view).reads_if(table.map(|it| &it.view));
        let launch = launch.walk(&walk).count(walk.size()).stride(self.stride(input)).stride(self.stride(output));
        let launch = launch.float(self.alpha).float(self.divisor).word(self.takes_root.into());
        (launch.count(length), source, walk.size())
    }
}
