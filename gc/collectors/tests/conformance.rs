//! Every registered collector, against the model heap and under real threads.

use midden_collectors::COLLECTORS;

midden_gc::conformance_suite!(COLLECTORS);
