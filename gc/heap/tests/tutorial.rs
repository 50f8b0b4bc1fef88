//! The tutorial shows the collector as it is, and that is as short as it promises.

const TUTORIAL: &str = include_str!("../../../docs/writing-a-collector.md");
const SOURCE: &str = include_str!("../src/collectors/gen_copy.rs");

#[test]
fn each_listing_is_part_of_the_collector() {
    let listings: Vec<&str> = TUTORIAL.split("```rust\n").skip(1).filter_map(|it| it.split("```").next()).collect();
    assert!(listings.len() > 5 && SOURCE.lines().count() <= 300);
    listings.into_iter().for_each(|listing| assert!(SOURCE.contains(listing), "{listing}"));
}
