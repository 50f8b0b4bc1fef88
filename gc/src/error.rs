//! Why a heap cannot start, or cannot allocate.

use crate::Bytes;

/// The heap has no room, even after its most thorough collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of memory")]
pub struct OutOfMemory;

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
    #[error("Invalid young gen ratio specified")]
    ZeroNewRatio,
    #[error(
        "MinHeapFreeRatio ({min}) must be less than or equal to MaxHeapFreeRatio ({max})\n\
         MaxHeapFreeRatio ({max}) must be greater than or equal to MinHeapFreeRatio ({min})"
    )]
    FreeRatiosCross { min: usize, max: usize },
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
        matches!(self, Self::FreeRatiosCross { .. } | Self::TlabTooSmall { .. } | Self::TlabTooLarge { .. })
    }
}
