//! Makes the executable stand in for `libjvm.so`.

fn main() {
    midden_link::stand_in_for_libjvm();
}
