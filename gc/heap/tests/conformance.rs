//! Every registered collector, against the model heap and under real threads.

midden_gc::conformance_suite!(midden_gc::COLLECTORS);
