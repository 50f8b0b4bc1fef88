//! How a series is drawn. A collector has the same colour in every report, and its variants differ in dashes and marks.

use std::fmt;

use plotters::style::{Color, HSLColor};
use xxhash_rust::xxh3::xxh3_64;

/// Each is legible on white and on black. The first are told apart by the colour-blind too.
const COLOURS: [(&str, u32); 17] = [
    ("Serial", 0x1f7fc4),
    ("Parallel", 0xe69f00),
    ("G1", 0x009e73),
    ("GenImmix", 0xcc79a7),
    ("ConcMarkSweep", 0xd55e00),
    ("ParNew", 0x56b4e9),
    ("Immix", 0x8d5fd3),
    ("StickyImmix", 0xe7298a),
    ("GenCopy", 0x9a9a1f),
    ("SemiSpace", 0xa5714f),
    ("MarkSweep", 0x17becf),
    ("MarkCompact", 0x7fc97f),
    ("Epsilon", 0x8a8a8a),
    ("Z", 0xd62839),
    ("Shenandoah", 0x5b6ee1),
    ("Baker", 0xb8860b),
    ("LXR", 0x2aa198),
];
const DASHES: [&str; 5] = ["none", "6 3", "2 2", "8 2 2 2", "12 4"];
/// SVG paths that begin from the point that they mark.
const MARKERS: [&str; 4] = [
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0z",
    "m-3 -3h6v6h-6z",
    "m0 -4.5l4.2 7.5h-8.4z",
    "m0 -4.5l4.5 4.5l-4.5 4.5l-4.5 -4.5z",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub u32);

impl Colour {
    pub const GREY: Self = Self(0xb4b4b4);

    /// For things that are not collectors.
    pub fn nth(index: usize) -> Self {
        Self(COLOURS[index % COLOURS.len()].1)
    }

    /// Any other collector's comes from its name.
    pub fn of(collector: &str) -> Self {
        if let Some(&(_, colour)) = COLOURS.iter().find(|(name, _)| *name == collector) {
            return Self(colour);
        }
        let (red, green, blue) = HSLColor((xxh3_64(collector.as_bytes()) % 360) as f64 / 360.0, 0.85, 0.42).rgb();
        Self(u32::from_be_bytes([0, red, green, blue]))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{:06x}", self.0)
    }
}

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: Colour,
    /// Which of those with this colour it is.
    pub variant: usize,
}

impl Pen {
    pub fn plain(colour: Colour) -> Self {
        Self { colour, variant: 0 }
    }

    pub fn dashes(self) -> &'static str {
        DASHES[self.variant % DASHES.len()]
    }

    pub fn marker(self) -> &'static str {
        MARKERS[self.variant % MARKERS.len()]
    }
}
