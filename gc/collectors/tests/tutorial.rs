//! The tutorial shows collectors as they are, and its first is short.

const TUTORIAL: &str = include_str!("../../../docs/writing-a-collector.md");
const GEN_COPY: &str = include_str!("../src/gen_copy.rs");
const BAKER: &str = include_str!("../src/baker.rs");
const SOURCES: [&str; 4] = [GEN_COPY, BAKER, include_str!("outside.rs"), include_str!("../src/immix/space.rs")];

#[test]
fn each_listing_is_part_of_a_collector() {
    let listings: Vec<&str> = TUTORIAL.split("```rust\n").skip(1).filter_map(|it| it.split("```").next()).collect();
    assert!(listings.len() > 10 && GEN_COPY.lines().count() <= 300);
    for listing in listings {
        assert!(SOURCES.iter().any(|source| source.contains(listing)), "{listing}");
    }
}
