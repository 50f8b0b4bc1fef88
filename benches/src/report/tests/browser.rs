//! The page in Chromium. A test adds a script to it, which acts as a reader and tells the console what it sees.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use super::{Desk, MARKUP, Runs, assert_has, sweep};

/// `sweep`, with a movie of two frames.
fn filmed_sweep() -> Desk {
    let desk = Desk::new();
    let movies = desk.save(
        "results/movies",
        [Runs(Runs::new("G1", 1.0, &[]).0[..1].into()).with(|run| run.events = Some("events".into()))],
    );
    let pause = |id: u32, cells: &str, more: Value| {
        let map = json!([{
            "generation": "</script>", "name": "eden", "start": 0, "used": 0, "capacity": 0, "cell_bytes": 1024,
            "use": cells, "age": "1o", "roles": "E",
        }]);
        let mut pause = json!({"event": "pause", "id": id, "kind": "Young", "cause": MARKUP, "maps": [map, map]});
        pause.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        pause
    };
    let holes =
        json!({"generations": [{"used": 0, "spaces": [{"holes": {"free": 4096, "blocks": 3, "largest": 2048}}]}]});
    let regions = json!({"generations": [], "regions": {"size": 2048, "free": 0}});
    let frames = [
        pause(0, "f0", json!({"young_kind": "Concurrent Start", "after": holes})),
        pause(7, "0f", json!({"young_kind": "Mixed", "promotion_failed": true, "before": regions})),
    ];
    fs::write(movies.join("events"), format!("{}\n{}\n", frames[0], frames[1])).unwrap();
    desk.report(sweep());
    desk
}

/// Opens `page` with `script` at the end of the report, and returns the console's lines.
fn chromium(desk: &Desk, page: &str, script: &str, option: &str) -> Vec<String> {
    let script = format!("<script>const $ = (it) => document.querySelector(it);\n{script}</script></body>");
    fs::write(desk.path("visited.html"), desk.read("report.html").replace("</body>", &script)).unwrap();
    let is_root = desk.path("").metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"])
        .args(["--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--virtual-time-budget=9000"])
        .args(is_root.then_some("--no-sandbox"))
        .args(["--user-data-dir=profile", "--dump-dom", option])
        .arg(desk.path(page))
        .current_dir(desk.path(""))
        .output()
        .expect("chromium is on the PATH");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    let message =
        |line: &str| Some(line.split_once(":CONSOLE")?.1.split_once('"')?.1.rsplit_once("\", source")?.0.to_owned());
    errors.lines().filter_map(message).collect()
}

/// In a frame, since a window cannot be as narrow as a phone.
fn visit(desk: &Desk, width: u32, script: &str, is_dark: bool) -> Vec<String> {
    fs::write(desk.path("frame.html"), format!("<iframe src=visited.html width={width} height=800></iframe>")).unwrap();
    chromium(desk, "frame.html", script, &format!("--blink-settings=preferredColorScheme={}", u8::from(!is_dark)))
}

#[test]
#[ignore = "needs Debian's chromium"]
fn a_legend_isolates_series_and_a_figure_is_saved_as_shown() {
    let script = r##"
        const shown = () => [...document.querySelectorAll("[data-series]")].filter((it) => it.getClientRects().length);
        const tell = () => console.log([...new Set(shown().map((it) => it.dataset.series))].sort().join());
        const click = (it) => it.dispatchEvent(new MouseEvent("click"));
        tell();
        click($("[data-key=G1]")); tell();
        click($("[data-key=Serial]")); tell();

        HTMLAnchorElement.prototype.click = function () {
            const svg = new DOMParser().parseFromString(decodeURIComponent(this.href.split(",")[1]), "image/svg+xml");
            console.log([...svg.querySelectorAll("[data-series]")].map((it) => it.dataset.series).sort().join());
        };
        click($("figure button"));
        click($("#filter button")); tell();

        const { x, y } = $("figure [data-series=G1] path:last-child").getBoundingClientRect();
        $("figure svg").dispatchEvent(new PointerEvent("pointermove", { clientX: x, clientY: y }));
        console.log($("#tip").innerText.replaceAll("\n", " | "));
    "##;
    let said = visit(&filmed_sweep(), 1200, script, false);
    assert_eq!(said[..5], ["G1,Parallel,Serial", "G1", "G1,Serial", "G1,Serial", "G1,Parallel,Serial"]);
    assert!(
        said.len() == 6 && said[5].starts_with("G1 | Time ÷ the least: 1.20 (") && said[5].contains("(ms): 2.00"),
        "{said:?}"
    );
}

#[test]
#[ignore = "needs Debian's chromium"]
fn it_fits_a_phone_in_both_themes() {
    let script = r#"
        const page = document.documentElement;
        const pixels = (text) => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
        const least = Math.min(...[...document.querySelectorAll("figure text")].filter((it) => it.textContent.trim()).map(pixels));
        console.log(`fits ${page.scrollWidth <= page.clientWidth}, legible ${least >= 9}`);
        console.log(`${getComputedStyle($("figure g text")).fill} on ${getComputedStyle(document.body).backgroundColor}`);
    "#;
    let desk = filmed_sweep();
    for (is_dark, colours) in
        [(false, "rgb(34, 34, 34) on rgb(255, 255, 255)"), (true, "rgb(230, 230, 230) on rgb(23, 25, 28)")]
    {
        assert_eq!(visit(&desk, 390, script, is_dark), ["fits true, legible true", colours]);
    }
}

#[test]
#[ignore = "needs Debian's chromium and poppler-utils"]
fn each_figure_is_printed_whole_on_a4() {
    let script = r#"
        document.querySelectorAll("figure > svg").forEach((svg, index) => {
            const { width, height } = svg.viewBox.baseVal;
            const mark = (x, y, anchor) => `<text x="${x}" y="${y}" text-anchor="${anchor}">mark${index}x</text>`;
            svg.insertAdjacentHTML("beforeend", mark(0, 9, "start") + mark(width, height - 3, "end"));
        });
    "#;
    let desk = filmed_sweep();
    assert_eq!(chromium(&desk, "visited.html", script, "--print-to-pdf=page.pdf"), [""; 0]);
    let ask = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(desk.path("")).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_has(&ask("pdfinfo", &["page.pdf"]), &["(A4)"]);
    let text = ask("pdftotext", &["-raw", "page.pdf", "-"]);
    let figures = desk.read("report.html").matches("<figure").count();
    assert!(figures > 20);
    for index in 0..figures {
        let mark = format!("mark{index}x");
        assert!(text.split('\x0c').any(|page| page.matches(&mark).count() == 2), "figure {index} is cut or lost");
    }
}

#[test]
#[ignore = "needs Debian's chromium"]
fn the_movie_says_what_happened_and_agrees_with_its_controls_after_back() {
    let script = r##"
        const tell = () => console.log(`${slider.value} ${$("#movie-stage").innerText.replaceAll("\n", " ")}`);
        const later = (step) => addEventListener("load", () => setTimeout(step, 500));
        if (performance.getEntriesByType("navigation")[0].type === "back_forward") {
            later(tell);
        } else {
            tell();
            const first = $("canvas").toDataURL();
            slider.stepUp();
            slider.dispatchEvent(new Event("input"));
            console.log(`redrawn ${$("canvas").toDataURL() !== first}`);
            later(() => location.assign("away.html"));
        }
    "##;
    let desk = filmed_sweep();
    fs::write(desk.path("away.html"), "<script>setTimeout(() => history.back(), 500)</script>").unwrap();
    let said = visit(&desk, 1200, script, false);
    let [first, redrawn, back] = &said[..] else { panic!("{said:?}") };
    assert_has(
        first,
        &["Frame 1 of 2", "with a concurrent start", "4 KiB is free in 3 holes", MARKUP, "</script>, eden"],
    );
    assert_eq!(redrawn, "redrawn true");
    assert!(back.starts_with("1 "), "{back}");
    assert_has(back, &["Frame 2 of 2: GC(7)", "A mixed collection", "Promotion failure", "A box is a region of 2 KiB"]);
}
