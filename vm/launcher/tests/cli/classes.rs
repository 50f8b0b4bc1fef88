//! Watching classes come and go.

use std::path::Path;

use crate::support::{self, Vm};
use crate::{assert_has, programs, run};

#[test]
fn verbose_class_shows_loading_and_unloading() {
    let log = run("-Xshare:off -verbose:class Unload").exits_with(0).stdout;
    assert_has(&log, "[#.#s][info][class,load] java.lang.Object source: jrt:/java.base\n");
    assert_has(&log, "[class,load] Unload$Plugin source: file:/…[class,unload] unloading class Unload$Plugin @\n");
}

#[test]
fn a_class_is_verified_and_then_initialised() {
    assert_has(
        &run("-Xlog:class+init::none Unload").exits_with(0).stdout,
        "Start class verification for: Unload$Plugin\n\
         End class verification for: Unload$Plugin\n\
         # Initializing 'Unload$Plugin'(no method) (@)\n",
    );
}

#[test]
fn the_boot_loaders_classes_are_verified_on_request() {
    let verifies = |option, class| {
        let log = run(&format!("-Xshare:off {option} -Xlog:class+init Unload")).exits_with(0).stdout;
        log.contains(&format!("Start class verification for: {class}\n"))
    };
    assert!(verifies("-Xverify:all", "java.net.URLClassLoader"));
    assert!(!verifies("-Xverify:remote", "java.net.URLClassLoader"));
    assert!(!verifies("-Xverify:none", "Unload"));
}

/// Checks the output of LinkAll: no class was refused, and thousands were tried.
#[track_caller]
fn assert_all_linked(output: &str) {
    let count = output.strip_suffix(" linked\n").and_then(|count| count.parse::<u32>().ok());
    assert!(count.is_some_and(|count| count > 4000), "{output}");
}

#[test]
fn all_of_java_base_verifies() {
    assert_all_linked(&run("-Xverify:all LinkAll").exits_with(0).stdout);
}

#[test]
#[ignore = "needs libh2-java, liblucene8-java, librhino-java and libxalan2-java"]
fn no_class_of_four_large_libraries_is_refused() {
    let patterns = ["h2.jar", "lucene-core-8*.jar", "js.jar", "xalan2.jar"];
    let jars = patterns.map(|jar| support::files(Path::new("/usr/share/java"), jar).pop().expect(jar));
    let class_path = std::env::join_paths(jars.iter().chain([&programs().into()])).unwrap();
    let vm = Vm::new().line("-cp").arguments([class_path]).line("LinkAll").arguments(jars);
    assert_all_linked(&vm.run().exits_with(0).stdout);
}

#[test]
fn midden_prints_the_layout_of_fields() {
    let layout = |options| run(&format!("-XX:+PrintFieldLayout {options} Unload")).exits_with(0).stdout;
    let [compact, loose] = ["", "-XX:-CompactFields"].map(layout);
    assert_has(&compact, "~12~1  byte Unload$Plugin.small\n~13~3  (padding)\n~16~8  long Unload$Plugin.large\n");
    assert_has(&loose, "~12~4  (padding)\n~16~8  long Unload$Plugin.large\n~24~1  byte Unload$Plugin.small\n");
}

#[test]
fn midden_accounts_for_the_metadata_of_each_live_loader() {
    let table = run("-XX:+PrintMetaspaceStatisticsAtExit Unload").exits_with(0).stdout;
    assert_has(&table, "  Classes      Bytes  Loader\n~#~#  'bootstrap'\n…~#~#  'app'\n");
    assert!(!table.contains("URLClassLoader"), "{table}");
}
