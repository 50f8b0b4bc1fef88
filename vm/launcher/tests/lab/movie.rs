//! `compare --movie`.

use std::collections::HashSet;
use std::fs;

use serde_json::Value;

use crate::Lab;

#[test]
fn a_movie_shows_survivors_flip_and_age_and_is_not_measured() {
    let lab = Lab::with_tiny();
    lab.run("compare --movie --gc Serial --heap 16m,20m --runs 1 --out out -- Tiny churn").success();
    assert_eq!([lab.runs("out").len(), lab.runs("out/movies").len()], [2, 1]);

    let frames = frames(&lab);
    let space = |frame: usize, moment: usize, name: &str| {
        frames[frame]["maps"][moment].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
    };
    let cells = |space: &Value, key: &str| space[key].as_str().unwrap().to_owned();
    assert!(cells(space(0, 0, "eden"), "use").starts_with("ffff"));
    assert_eq!(cells(space(0, 1, "eden"), "use").trim_matches('0'), "");
    assert_eq!(space(0, 0, "to")["start"], space(0, 1, "from")["start"]);
    assert!(cells(space(0, 1, "from"), "age").starts_with("11"));
    assert_eq!(cells(space(0, 1, "the"), "age").trim_matches('o'), "");
}

#[test]
fn a_movie_of_g1_gives_the_role_of_each_region() {
    let lab = Lab::with_tiny();
    lab.run("compare --movie --gc G1 --heap 16m --runs 1 --out out -- Tiny churn").success();
    let frame = &frames(&lab)[0];
    let [before, after] = [0, 1].map(|moment| frame["maps"][moment][0]["roles"].as_str().unwrap());
    assert_eq!((before.len(), frame["region_bytes"].as_u64()), (16, Some(1 << 20)));
    assert!(before.contains('E') && !after.contains('E') && after.contains('S'), "{before} {after}");
}

#[test]
fn a_movie_shows_collectors_that_work_beside_the_program() {
    for collector in ["Baker", "Shenandoah", "LXR"] {
        let lab = Lab::with_tiny();
        lab.run(&format!("compare --movie --gc {collector} --heap 16m --runs 1 --out out -- Tiny churn")).success();
        let frames = frames(&lab);
        let maps = frames.as_array().unwrap().iter().flat_map(|frame| frame["maps"].as_array().unwrap());
        let pictures: HashSet<_> = maps.map(Value::to_string).collect();
        assert!(pictures.len() > 2, "{collector}: {pictures:?}");
    }
}

fn frames(lab: &Lab) -> Value {
    let page = fs::read_to_string(lab.path("out/report.html")).unwrap();
    let data = page.split_once("type=\"application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str::<Value>(data).unwrap()[0]["frames"].take()
}
