//! What is compared with what, and what is said of it.

use super::{Desk, Runs, assert_has, rows, sweep};
use crate::record::{Outcome, Run};

fn pair() -> [Runs; 2] {
    [Runs::new("G1", 1200.0, &[2.0]), Runs::new("Serial", 1000.0, &[20.0])]
}

#[test]
fn time_pauses_and_latency_have_verdicts_of_their_own() {
    let desk = Desk::new();
    desk.report(sweep().into_iter().filter(|runs| runs.0[0].configuration.heap.as_deref() == Some("2x")));
    assert_eq!(desk.column("verdict"), ["slower", "fastest", "within noise", "", "", ""]);
    assert_eq!(desk.column("pause_verdict"), ["best", "worse", "worse", "best", "worse", "worse"]);
    assert_eq!(desk.column("latency_verdict"), ["", "", "", "best", "worse", "worse"]);
    assert_eq!(desk.column("wall_lbo_ms")[3..], ["", "", ""]);
}

#[test]
fn the_last_iteration_decides_and_the_process_stands_beside_it() {
    let desk = Desk::new();
    let text = desk.report([
        Runs::new("G1", 3000.0, &[1.0, 90.0]).steady(400.0, &[1.0]),
        Runs::new("Serial", 2000.0, &[5.0, 5.0, 5.0]).steady(500.0, &[5.0, 5.0]),
    ]);
    assert_has(&text, &["time, last iteration", "Process ms", "Serial was 25% slower"]);
    for (heading, cells) in [
        ("verdict", ["fastest", "slower"]),
        ("pause_verdict", ["best", "worse"]),
        ("wall_ms", ["3000", "2000"]),
        ("pauses", ["2", "3"]),
        ("steady_ms", ["400", "500"]),
        ("steady_ci95_ms", ["5.1969", "6.4961"]),
        ("steady_pauses", ["1", "2"]),
        ("steady_lbo_ms", ["1", "101"]),
    ] {
        assert_eq!(desk.column(heading), cells, "{heading}");
    }
}

#[test]
fn a_baseline_gives_ratios_and_their_geometric_mean() {
    let mut desk = Desk::new();
    desk.view.baseline = Some("serial".to_owned());
    let other = [Runs::new("G1", 300.0, &[1.0]).of("Other"), Runs::new("Serial", 1000.0, &[1.0]).of("Other")];
    desk.report(pair().into_iter().chain(other));
    assert_eq!(desk.column("ratio"), ["1.2", "1", "0.3", "1"]);
    // Welch's interval of the logarithm: 2.447 × √2 × 0.00408 either way.
    assert_eq!([&desk.column("ratio_low")[0], &desk.column("ratio_high")[0]], ["1.1832", "1.2171"]);
    let mean = &rows(&desk.path("out/ranking.csv"))[0];
    assert_eq!(["series", "ratio", "ratio_low", "ratio_high"].map(|it| &mean[it]), ["G1", "0.6", "0.5947", "0.6054"]);
    assert_has(&desk.read("tables/time.tex"), &["Geometric mean & 0.60 (0.59--0.61) & 1.00 \\\\"]);
}

#[test]
fn only_a_collectors_own_flags_share_an_overheads_baseline() {
    let desk = Desk::new();
    for (flag, overheads) in [("UseCompiler", ["1000", "10"]), ("NewRatio", ["8010", "10"])] {
        let (slow, fast) = (Runs::new("Serial", 9000.0, &[1000.0]), Runs::new("Serial", 1000.0, &[10.0]));
        desk.report([slow.varied(flag, "0"), fast.varied(flag, "1")]);
        assert_eq!(desk.column("wall_lbo_ms"), overheads, "{flag}");
        assert!(desk.column("wall_lbo_ci95_ms").iter().all(|margin| !margin.is_empty()));
    }
}

#[test]
fn unlike_runs_are_never_pooled() {
    let desk = Desk::new();
    let report = |change: fn(&mut Run)| {
        let new = Runs::new("G1", 2000.0, &[1.0]).with(change);
        desk.try_report(&[desk.save("old", [Runs::new("G1", 1000.0, &[1.0])]), desk.save("new", [new])]).unwrap()
    };
    report(|_| {});
    assert_eq!(desk.column("successful_runs"), ["8"]);

    report(|run| run.build = Some("other".to_owned()));
    assert_eq!([desk.column("series"), desk.column("verdict")], [["new G1", "old G1"], ["slower", "fastest"]]);

    type Change = fn(&mut Run);
    let changes: [(Change, &str); 3] = [
        (|run| run.program.as_mut().unwrap().words.push("large".to_owned()), "differ in their arguments or iterations"),
        (|run| run.program.as_mut().unwrap().code.push("edited".to_owned()), "differ in their code"),
        (|run| run.machine.cores = 64, "2 kinds of machine"),
    ];
    for (change, warning) in changes {
        assert_has(&report(change), &[warning]);
        assert_eq!([desk.column("successful_runs"), desk.column("verdict")], [["4", "4"], ["", ""]]);
    }
}

#[test]
fn a_copy_of_a_folder_adds_no_runs() {
    let desk = Desk::new();
    desk.try_report(&[desk.save("first", pair()), desk.save("copy", pair())]).unwrap();
    assert_eq!(desk.column("successful_runs"), ["4", "4"]);
}

#[test]
fn a_collector_that_changes_the_output_cannot_win() {
    let mut desk = Desk::new();
    let experiment = |output: fn(&Run) -> String| {
        pair()
            .into_iter()
            .chain([Runs::new("Mine", 500.0, &[1.0])])
            .map(move |runs| runs.with(|run| run.output_hash = Some(output(run))))
    };
    let corrupts = |run: &Run| (run.configuration.collector == "Mine").to_string();
    let corrupts_once = |run: &Run| (run.configuration.collector == "Mine" && run.repetition == 2).to_string();
    for output in [corrupts, corrupts_once] {
        assert_has(&desk.report(experiment(output)), &["output differs between collectors", "no verdict for Mine"]);
        assert_eq!(desk.column("verdict"), ["slower", "", "fastest"]);
        assert!(!desk.read("ranking.csv").contains("Mine"));
    }

    desk.report(experiment(|run| run.wall_ms.to_string()));
    assert_eq!(desk.column("verdict"), ["slower", "fastest", "slower"]);
    desk.view.output_varies = true;
    desk.report(experiment(corrupts));
    assert_eq!(desk.column("verdict"), ["slower", "fastest", "slower"]);
}

#[test]
fn of_two_collectors_the_one_whose_output_wavers_is_doubted() {
    let desk = Desk::new();
    let [wavering, steady] = pair().map(|runs| runs.0);
    desk.report([
        Runs(wavering.clone()).with(|run| run.output_hash = Some(run.wall_ms.to_string())),
        Runs(steady.clone()),
    ]);
    assert_eq!(desk.column("output"), ["differs", ""]);
    let text = desk
        .report([Runs(wavering[..1].into()).with(|run| run.output_hash = Some("x".into())), Runs(steady[..1].into())]);
    assert_has(&text, &["More --runs would tell whether one corrupts it"]);
}

#[test]
fn a_collector_does_not_win_by_its_surviving_runs() {
    let desk = Desk::new();
    let mut lucky = Runs::new("Mine", 500.0, &[1.0]);
    lucky.0[3].outcome = Outcome::Timeout;
    desk.report(pair().into_iter().chain([lucky]));
    assert_eq!(desk.column("verdict"), ["slower", "", "fastest"]);
    assert!(!desk.read("ranking.csv").contains("Mine"));
    assert_has(&desk.read("tables/time.tex"), &[" & -- & "]);
}

#[test]
fn the_headline_names_its_cases_and_avoids_those_where_nothing_collected() {
    let desk = Desk::new();
    let idle = || [Runs::new("G1", 900.0, &[]).in_heap(8), Runs::new("Serial", 950.0, &[]).in_heap(8)];
    let full = Runs::new("MarkSweep", 1.0, &[]).with(|run| run.outcome = Outcome::OutOfMemory);
    let text =
        desk.report(pair().into_iter().chain(idle()).chain([full, Runs::new("MarkSweep", 800.0, &[]).in_heap(8)]));
    assert_has(
        &text,
        &[
            "Time is that of App at 2x (32 MiB).",
            "App at 8x (128 MiB), where nothing collected",
            "each case: MarkSweep",
        ],
    );
    assert_has(&text, &["4 of 24 runs failed", "4 OutOfMemoryError"]);
    assert_has(&desk.report(idle()), &["Nothing collected there"]);
}

#[test]
fn few_pauses_have_no_99th_percentile() {
    let desk = Desk::new();
    let text = desk.report([Runs::new("Serial", 1000.0, &[1.0, 2.0, 3.0])]);
    assert!(!text.contains("p99") && desk.column("pause_p99_ms") == [""], "{text}");
    desk.report([Runs::new("Serial", 1000.0, &(1..=100).map(|it| f64::from(it) / 100.0).collect::<Vec<_>>())]);
    assert_eq!(desk.column("pause_p99_ms"), ["0.99"]);
}

#[test]
fn only_chooses_series_and_workloads_and_keeps_colours() {
    let mut desk = Desk::new();
    desk.only = vec!["serial".to_owned(), "App".to_owned()];
    desk.report(sweep());
    assert_eq!([desk.column("series"), desk.column("workload")], [["Serial"; 2], ["App"; 2]]);
    let figure = desk.read("figures/time-against-heap-1-app.svg");
    assert!(figure.contains("#1f7fc4") && !figure.contains("#009e73"));
    desk.only = vec!["Z".to_owned()];
    assert_has(&desk.try_report(&[desk.path("results")]).unwrap_err().to_string(), &["--only Z", "'Parallel'"]);
}
