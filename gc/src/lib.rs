//! Midden's heap.
