//! Why a heap cannot start, or cannot allocate.

use crate::Bytes;

/// Why the heap refused a request. `Display` gives [the message](OutOfMemory::message).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.message())]
#[non_exhaustive]
pub enum OutOfMemory {
    /// It has no room, even after its most thorough collection.
    HeapSpace,
    /// Collections take nearly all the time, and even the most thorough frees nearly nothing.
    OverheadLimit,
    /// It has no room for another shape.
    Shapes,
}

impl OutOfMemory {
    /// All that [`Heap::allocate`](crate::Heap::allocate) can fail with, for a VM to prepare its errors while it can.
    pub const OF_ALLOCATION: &[OutOfMemory] = &[OutOfMemory::HeapSpace, OutOfMemory::OverheadLimit];

    /// HotSpot's message.
    pub fn message(self) -> &'static str {
        match self {
            OutOfMemory::HeapSpace => "Java heap space",
            OutOfMemory::OverheadLimit => "GC overhead limit exceeded",
            OutOfMemory::Shapes => "Compressed class space",
        }
    }
}

/// Flags that describe no heap, or a heap that the machine cannot give. `Display` gives HotSpot's message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum StartError {
    #[error("Multiple garbage collectors selected")]
    MultipleCollectors,
    #[error("Garbage collector not selected (default collector explicitly disabled)")]
    NoCollector,
    #[error("Too small maximum heap")]
    MaximumTooSmall,
    #[error("Too small initial heap")]
    InitialTooSmall,
    #[error("Too small minimum heap")]
    MinimumTooSmall,
    #[error("Initial heap size set to a larger value than the maximum heap size")]
    InitialAboveMaximum,
    #[error("Incompatible minimum and initial heap sizes specified")]
    MinimumAboveInitial,
    #[error("Incompatible minimum and maximum heap sizes specified")]
    MinimumAboveMaximum,
    #[error("SoftMaxHeapSize must be less than or equal to the maximum heap size")]
    SoftAboveMaximum,
    #[error("Invalid young gen ratio specified")]
    ZeroNewRatio,
    #[error("SurvivorRatio ({given}) must be less than or equal to ergonomic SurvivorRatio maximum ({most})")]
    SurvivorRatioTooLarge { given: usize, most: usize },
    #[error(
        "MinHeapFreeRatio ({min}) must be less than or equal to MaxHeapFreeRatio ({max})\n\
         MaxHeapFreeRatio ({max}) must be greater than or equal to MinHeapFreeRatio ({min})"
    )]
    FreeRatiosCross { min: usize, max: usize },
    #[error("MinTLABSize ({}) must be greater than or equal to reserved area in TLAB (16)", .0.get())]
    MinTlabTooSmall(Bytes),
    #[error("MinTLABSize ({}) must be less than or equal to ergonomic TLAB maximum ({})", .given.get(), .most.get())]
    MinTlabTooLarge { given: Bytes, most: Bytes },
    #[error("TLABSize ({}) must be greater than or equal to MinTLABSize ({})", .given.get(), .least.get())]
    TlabTooSmall { given: Bytes, least: Bytes },
    #[error("TLABSize ({}) must be less than or equal to ergonomic TLAB maximum size ({})", .given.get(), .most.get())]
    TlabTooLarge { given: Bytes, most: Bytes },
    #[error(
        "A heap of {}M does not fit compressed references, which Midden always uses: -Xmx can be at most {}M",
        .asked.get() >> 20, .most.get() >> 20
    )]
    BeyondCompressedReferences { asked: Bytes, most: Bytes },
    #[error("Could not reserve enough space for {}KB object heap: {cause}", .size.get() >> 10)]
    CannotReserve { size: Bytes, cause: std::io::Error },
    #[error("Cannot create the collector's threads: {0}")]
    NoThreads(String),
}

impl StartError {
    /// Whether HotSpot counts this as a bad option, and prints it on stderr. It prints the others on stdout, after
    /// `Error occurred during initialization of VM`.
    pub fn is_bad_option(&self) -> bool {
        matches!(
            self,
            Self::FreeRatiosCross { .. }
                | Self::SurvivorRatioTooLarge { .. }
                | Self::SoftAboveMaximum
                | Self::MinTlabTooSmall(_)
                | Self::MinTlabTooLarge { .. }
                | Self::TlabTooSmall { .. }
                | Self::TlabTooLarge { .. }
        )
    }
}
